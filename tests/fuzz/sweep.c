/*
 * What devices answer in two sweeps. The first byte chooses the transport. Each piece then has a
 * topic, and the pieces of one topic answer in turn, over and over.
 */
#include "tests/fuzz/sweep.h"
#include "common/array.h"
#include "common/must.h"
#include "fabric/infiniband/request.h"
#include "fabric/sweep/survey.h"
#include "fabric/sweep/verdict.h"
#include "tests/fixture/plug.h"
#include "tests/fuzz/exhibit.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Those below are questions, whose answers are a MAD's status and its payload. */
enum topic {
    TOPIC_MODULE = QUESTIONS, /* its memory, which fills in the answers that read it */
    TOPIC_NETLINK,
    TOPIC_FILE, /* the last part of a path in sysfs, a NUL, and its contents */
    TOPIC_TABLE,
    TOPICS = TOPIC_TABLE + SWEEP_TABLES
};

FUZZ_FAKE(request_build);
FUZZ_FAKE(umad_open_port);
FUZZ_FAKE(umad_close_port);
FUZZ_FAKE(umad_register);
FUZZ_FAKE(umad_send);
FUZZ_FAKE(umad_recv);
FUZZ_FAKE(mnl_socket_open2);
FUZZ_FAKE(mnl_socket_close);
FUZZ_FAKE(mnl_socket_sendto);
FUZZ_FAKE(mnl_socket_recvfrom);
FUZZ_FAKE(open);
typeof(request_build) real_request_build __asm__("__real_request_build");

static struct buffer *answers[TOPICS]; /* each after its length */
static struct reader turns[TOPICS];
static struct request asked;
static uint32_t asked_transaction;

static struct reader all_of(enum topic topic)
{
    return reader_of(answers[topic]->data, answers[topic]->length);
}

static struct reader next_answer(enum topic topic)
{
    if (turns[topic].left == 0)
        turns[topic] = all_of(topic);
    return reader_bytes(&turns[topic]);
}

struct reader sweep_next_table(enum sweep_table table)
{
    return next_answer(TOPIC_TABLE + table);
}

int fake_request_build(void *umad, const struct request *request, const struct request_keys *keys,
                       uint32_t transaction)
{
    asked = *request;
    asked_transaction = transaction;
    return real_request_build(umad, request, keys, transaction);
}

int fake_umad_open_port(const char *, int port)
{
    return port;
}

int fake_umad_close_port(int port)
{
    return port;
}

int fake_umad_register(int, int class, int, uint8_t, long[])
{
    return class;
}

int fake_umad_send(int, int agent, void *, int length, int, int)
{
    assert(agent == request_class(asked.question) && length <= IB_MAD_SIZE);
    return 0;
}

static void read_module(uint8_t *out)
{
    struct reader memory = all_of(TOPIC_MODULE);

    assert(asked.span.length <= REQUEST_DATA_MAX);
    memory = reader_bytes(&memory);
    if (reader_take(&memory, asked.span.position))
        memcpy(out, memory.next, MIN(memory.left, asked.span.length));
}

/* An empty answer is a timeout. */
int fake_umad_recv(int port, void *umad, int *length, int)
{
    struct reader answer = next_answer((enum topic)asked.question);
    uint8_t *mad = umad_get_mad(memset(umad, 0, umad_size() + (size_t)*length));
    uint8_t *payload = mad + request_payload_offset(asked.question);

    ((struct ib_user_mad *)umad)->status = answer.left == 0 ? ETIMEDOUT : 0;
    mad_set_field64(mad, 0, IB_MAD_TRID_F, asked_transaction);
    mad_set_field(mad, 0, IB_MAD_STATUS_F, reader_u32(&answer));
    memcpy(payload, answer.next, MIN(answer.left, (size_t)(mad + *length - payload)));
    if (asked.question == ASK_CABLE)
        read_module(payload + REQUEST_CABLE_DATA);
    if (asked.question == ASK_MODULE_BYTES)
        read_module(payload + REQUEST_REGISTER_DATA);
    return port;
}

struct mnl_socket *fake_mnl_socket_open2(int, int)
{
    return must_allocate(1, 1);
}

int fake_mnl_socket_close(struct mnl_socket *socket)
{
    free(socket);
    return 0;
}

ssize_t fake_mnl_socket_sendto(const struct mnl_socket *, const void *request, size_t length)
{
    assert(mnl_nlmsg_ok(request, (int)length));
    return (ssize_t)length;
}

/* libmnl trusts the length in the header, which is the kernel's own. */
ssize_t fake_mnl_socket_recvfrom(const struct mnl_socket *, void *bytes, size_t size)
{
    struct reader answer = next_answer(TOPIC_NETLINK);
    size_t length = MIN(size, answer.left);

    memcpy(bytes, answer.next, length);
    ((struct nlmsghdr *)bytes)->nlmsg_len = (uint32_t)length;
    return (ssize_t)length;
}

int fake_open(const char *path, int flags, ...)
{
    for (struct reader files = all_of(TOPIC_FILE); files.left > 0;) {
        struct reader file = reader_bytes(&files);

        if (strcmp(reader_string(&file), basename(path)) == 0)
            return openat(AT_FDCWD, fuzz_file(file), flags);
    }
    errno = ENOENT;
    return -1;
}

static const struct config *configure(uint8_t choice)
{
    static const char *const directories[] = {"class", "class/infiniband", "class/infiniband/a",
                                              "class/infiniband/a/ports",
                                              "class/infiniband/a/ports/1"};
    static struct config config;
    struct error err;

    if (!config.parallel) {
        config = *exhibit_config();
        config.parallel = 1;
        must_succeed(config_set(&config, "sysfs", fuzz_scratch(), &err));
        must_succeed(config_set(&config, "ports", "a eth0", &err));

        int top = openat(AT_FDCWD, config.sysfs, O_PATH | O_CLOEXEC);

        for (size_t i = 0; i < ARRAY_LENGTH(directories); i++)
            mkdirat(top, directories[i], S_IRWXU);
        close(top);
    }
    config.transport = choice % (TRANSPORT_HOST + 1);
    config.policy = choice & 0x80 ? POLICY_PORT : POLICY_LINK;
    return &config;
}

static void sweep(const struct config *config, struct fabric *fabric)
{
    struct survey survey = {.config = config, .fabric = fabric, .wants_sensors = true};
    struct error err;

    fuzz_succeeds(survey_run(&survey, &err), &err);
    verdict_pass(fabric, config);
}

void fuzz_one(struct reader input)
{
    const struct config *config = configure(fuzz_byte(&input));
    struct fabric *first = fabric_create();

    for (enum topic topic = 0; topic < TOPICS; topic++) {
        answers[topic] = buffer_create();
        turns[topic].left = 0;
    }
    for (struct reader piece; fuzz_take(&input, &piece);) {
        struct buffer *list = answers[fuzz_byte(&piece) % TOPICS];

        buffer_put_bytes(list, piece.next, piece.left);
    }
    sweep(config, first);

    struct fabric *second = exhibit_reload(first);

    sweep(config, second);
    exhibit_views(second);
    fabric_destroy(exhibit_reload(second));
    fabric_destroy(second);
    fabric_destroy(first);
    for (enum topic topic = 0; topic < TOPICS; topic++)
        buffer_release(answers[topic]);
}

static void sow_node(uint32_t type, uint32_t port_count, uint32_t port, uint64_t guid)
{
    uint8_t info[IB_SMP_DATA_SIZE] = {};

    mad_set_field(info, 0, IB_NODE_TYPE_F, type);
    mad_set_field(info, 0, IB_NODE_NPORTS_F, port_count);
    mad_set_field(info, 0, IB_NODE_LOCAL_PORT_F, port);
    mad_set_field64(info, 0, IB_NODE_GUID_F, guid);
    sow("bum|", ASK_NODE, 0, info, IB_SMP_DATA_SIZE);
}

static void sow_fabric(const uint8_t *memory, uint32_t cable_status)
{
    uint8_t info[IB_SMP_DATA_SIZE] = {};

    sow("b", TRANSPORT_INFINIBAND);
    sow_node(IB_NODE_CA, 1, 1, 1);
    sow_node(IB_NODE_SWITCH, 2, 1, 2);
    sow_node(IB_NODE_CA, 1, 1, 3);
    mad_set_field(info, 0, IB_PORT_LID_F, 1);
    mad_set_field(info, 0, IB_PORT_STATE_F, 4);
    mad_set_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, 2);
    mad_set_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F, 4);
    sow("bum|but|", ASK_PORT, 0, info, IB_SMP_DATA_SIZE, ASK_DESCRIPTION, 0, "n1 mlx5_0");
    sow("buu|buuu|buuu|", ASK_COUNTER_ABILITIES, 0, 0x100, ASK_COUNTERS, 0, 0, 1, ASK_COUNTERS, 0,
        0, 40 << 16);
    sow("bu|buzu|", ASK_CABLE, cable_status, ASK_PORT_NUMBER, 0, REQUEST_REGISTER, 2);
    sow("bu|bu|", ASK_PORT_MODULE, 0, ASK_MODULE_BYTES, 0);
    sow("bm.", TOPIC_MODULE, memory, IMAGE_SIZE);
}

static void sow_netlink(uint16_t type, const void *bytes, size_t length)
{
    alignas(struct nlmsghdr) char space[256] = "";
    struct nlmsghdr *answer = mnl_nlmsg_put_header(space);

    answer->nlmsg_type = NLMSG_MIN_TYPE;
    mnl_nlmsg_put_extra_header(answer, sizeof(struct genlmsghdr));
    mnl_attr_put(answer, type, length, bytes);
    sow("bm|", TOPIC_NETLINK, space, answer->nlmsg_len);
}

void sweep_sow_table(enum sweep_table table, const void *records, size_t size)
{
    sow("bm|", TOPIC_TABLE + table, records, (int)size);
}

void fuzz_sow(void)
{
    static const char *const files[][2] = {{"link_layer", "InfiniBand\n"},
                                           {"state", "4: ACTIVE"},
                                           {"rate", "200 Gb/sec (4X HDR)"},
                                           {"node_guid", "0002:c903"},
                                           {"board_id", "MT_1"},
                                           {"symbol_error", "3"},
                                           {"carrier", "1"},
                                           {"speed", "100000"},
                                           {"rx_crc_errors", "2"},
                                           {"max_link_width", "16"},
                                           {"lid", "0x1"},
                                           {"phys_state", "3: Disabled"}};
    uint8_t memory[PLUG_MEMORY];

    plug_fill(&(struct plug){.kind = "optic", .serial = "S1", .vendor = "41"}, memory);
    sow_fabric(memory, 0);
    sow_fabric(memory, IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    sow("b", TRANSPORT_OMNIPATH);
    sweep_sow_omnipath(memory);
    sow(".b", TRANSPORT_HOST);
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        sow("bst|", TOPIC_FILE, files[i][0], files[i][1]);
    sow_netlink(CTRL_ATTR_FAMILY_ID, &(uint16_t){NLMSG_MIN_TYPE}, sizeof(uint16_t));
    sow_netlink(ETHTOOL_A_MODULE_EEPROM_DATA, memory, 1);
    sow(".");
}
