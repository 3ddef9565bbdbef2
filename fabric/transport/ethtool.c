#include "fabric/transport/ethtool.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

enum {
    MESSAGE_MAX = 8192
};

/* The one attribute that is wanted of an answer. */
struct catch {
    uint16_t type;
    size_t length;
    uint8_t bytes[IMAGE_PAGE];
};

static int on_attribute(const struct nlattr *attribute, void *arg)
{
    struct catch *catch = arg;

    if (mnl_attr_get_type(attribute) == catch->type &&
        mnl_attr_get_payload_len(attribute) <= sizeof(catch->bytes)) {
        catch->length = mnl_attr_get_payload_len(attribute);
        memcpy(catch->bytes, mnl_attr_get_payload(attribute), catch->length);
    }
    return MNL_CB_OK;
}

static int on_answer(const struct nlmsghdr *answer, void *catch)
{
    return mnl_attr_parse(answer, sizeof(struct genlmsghdr), on_attribute, catch);
}

static struct nlmsghdr *begin(void *space, uint16_t family, uint8_t command)
{
    struct nlmsghdr *request = mnl_nlmsg_put_header(space);
    struct genlmsghdr *generic = mnl_nlmsg_put_extra_header(request, sizeof(*generic));

    request->nlmsg_type = family;
    request->nlmsg_flags = NLM_F_REQUEST;
    *generic = (struct genlmsghdr){.cmd = command, .version = 1};
    return request;
}

/* The kernel has answered by the time that the request is sent. Returns 0 or -1 with errno. */
static int ask(struct mnl_socket *socket, const struct nlmsghdr *request, struct catch *catch)
{
    alignas(struct nlmsghdr) char answer[MESSAGE_MAX];

    if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
        return -1;

    ssize_t length = mnl_socket_recvfrom(socket, answer, sizeof(answer));

    return length < 0 || mnl_cb_run(answer, (size_t)length, 0, 0, on_answer, catch) < 0 ? -1 : 0;
}

static int read_span(struct mnl_socket *socket, const char *interface, struct span span,
                     struct catch *data)
{
    alignas(struct nlmsghdr) char space[MESSAGE_MAX] = "";
    struct nlmsghdr *request = begin(space, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
    struct catch found = {.type = CTRL_ATTR_FAMILY_ID};
    uint16_t family = 0;

    mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
    if (ask(socket, request, &found) < 0)
        return -1;
    memcpy(&family, found.bytes, sizeof(family));
    request = begin(space, family, ETHTOOL_MSG_MODULE_EEPROM_GET);

    struct nlattr *header = mnl_attr_nest_start(request, ETHTOOL_A_MODULE_EEPROM_HEADER);

    mnl_attr_put_strz(request, ETHTOOL_A_HEADER_DEV_NAME, interface);
    mnl_attr_nest_end(request, header);
    mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, span.offset);
    mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, span.length);
    mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, span.page);
    mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, span.address);
    return ask(socket, request, data);
}

void ethtool_fetch(struct reading *reading, const char *interface)
{
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct catch data = {.type = ETHTOOL_A_MODULE_EEPROM_DATA};
    int error = socket && read_span(socket, interface, reading->span, &data) == 0 ? 0 : errno;
    enum fetch outcome = FETCH_ERROR;

    if (socket)
        mnl_socket_close(socket);
    if (error == 0 && data.length > 0 && data.length <= reading->span.length)
        outcome = FETCH_DONE;
    else if (error == EOPNOTSUPP || error == ENODEV || error == ENOENT)
        outcome = FETCH_UNSUPPORTED;
    else if (error == EINVAL)
        outcome = FETCH_ABSENT;
    reading->survey->requests++;
    reading_take(reading, outcome, data.bytes, data.length);
}
