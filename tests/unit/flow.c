/*
 * IMPI's real relays and library, on seeded terms and interleavings, held to a plain model:
 *
 * Order    Each pair's messages arrive whole, once, and in the order sent.
 * Windows  No packet leaves while hiwater is unacknowledged, and no acknowledgement is early.
 * Memory   A rank that does not read holds a window from each sender, and stalls no other pair.
 */
#include "common/must.h"
#include "common/reader.h"
#include "tests/unit/harbour.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    SEEDS = 40,
    PROCS_MAX = 6,
    MESSAGES = 24,           /* for each pair */
    SLEEPER_MESSAGES = 400,  /* to the rank that sleeps, which would be far past its bound */
    MESSAGE_PACKETS_MAX = 3, /* but one for those */
    PACKET_MAX = 8192,
    RECEIVES_MAX = 4,
    SLEEPER = 0,
    STEPS_MAX = 2000000
};

struct pair {
    struct impi_request *sends[SLEEPER_MESSAGES];
    uint32_t sent;
    uint32_t ended; /* of those */
    uint32_t received;

    /* Weights, as seen between the hosts. */
    uint32_t departed;
    uint32_t arrived;
    uint32_t acknowledged;
};

struct receiver {
    struct impi_request *requests[RECEIVES_MAX];
    uint8_t buffers[RECEIVES_MAX][MESSAGE_PACKETS_MAX * PACKET_MAX];
    uint32_t posted;
    uint32_t ended;
};

/* From one relay to another. The bytes before `checked` are whole packets. */
struct wire {
    struct buffer *bytes;
    size_t checked;
    size_t passed;
    size_t counted; /* the whole packets among those passed */
};

static uint32_t seed;
static struct model {
    unsigned random;
    bool is_asleep;
    struct pair pairs[PROCS_MAX][PROCS_MAX];
    struct receiver receivers[PROCS_MAX];
    struct wire wires[HARBOUR_HOSTS_MAX][HARBOUR_HOSTS_MAX];
    uint8_t noise[(MESSAGE_PACKETS_MAX + 1) * PACKET_MAX];
} model;

static uint32_t pick(uint32_t limit)
{
    return unit_random(&model.random, limit);
}

static uint32_t message_count(uint32_t from, uint32_t to)
{
    return from == SLEEPER && to != SLEEPER ? 0 : to == SLEEPER ? SLEEPER_MESSAGES : MESSAGES;
}

static struct reader message_of(uint32_t from, uint32_t to, uint32_t number)
{
    unsigned state = ((seed * PROCS_MAX + from) * PROCS_MAX + to) * SLEEPER_MESSAGES + number;
    uint32_t packet = harbour.atlas->packet;
    const uint8_t *start = model.noise + unit_random(&state, PACKET_MAX);
    const uint32_t lengths[] = {
        unit_random(&state, 64), packet, packet - unit_random(&state, packet),
        to == SLEEPER ? packet : unit_random(&state, MESSAGE_PACKETS_MAX * packet + 1)};

    return reader_of(start, lengths[unit_random(&state, ARRAY_LENGTH(lengths))]);
}

static bool has_ended(struct impi_request **request, struct impi_status *status)
{
    int is_done = false;

    HOLD(seed, impi_test(request, &is_done, status) == 0, "%s", impi_error());
    return is_done;
}

static void send_some(uint32_t from, uint32_t to)
{
    struct pair *pair = &model.pairs[from][to];

    for (uint32_t burst = pick(8); burst > 0 && pair->sent < message_count(from, to); burst--) {
        const struct reader message = message_of(from, to, pair->sent);
        int result = (pick(8) ? impi_isend : impi_issend)(
            message.next, message.left, (int)to, (int)pair->sent, 0, &pair->sends[pair->sent]);

        HOLD(seed, result == 0, "%s", impi_error());
        pair->sent++;
    }
    while (pair->ended < pair->sent && has_ended(&pair->sends[pair->ended], nullptr))
        pair->ended++;
}

static void check_message(uint32_t to, const struct impi_status *status, const uint8_t *bytes)
{
    uint32_t from = (uint32_t)status->source;
    uint32_t number = model.pairs[from][to].received++;
    const struct reader message = message_of(from, to, number);

    HOLD(seed,
         status->tag == (int)number && status->length == message.left &&
             memcmp(bytes, message.next, message.left) == 0,
         "message %u from %u to %u is wrong: its tag is %d", number, from, to, status->tag);
}

static void receive_some(uint32_t to)
{
    struct receiver *self = &model.receivers[to];
    struct impi_status status;

    for (uint32_t burst = pick(8); burst > 0; burst--) {
        uint32_t next = self->posted % RECEIVES_MAX;
        uint32_t oldest = self->ended % RECEIVES_MAX;

        if (self->posted - self->ended < RECEIVES_MAX && pick(2)) {
            must_succeed(impi_irecv(self->buffers[next], sizeof(self->buffers[next]),
                                    IMPI_ANY_SOURCE, IMPI_ANY_TAG, 0, &self->requests[next]));
            self->posted++;
        } else if (self->ended < self->posted && has_ended(&self->requests[oldest], &status)) {
            check_message(to, &status, self->buffers[oldest]);
            self->ended++;
        }
    }
}

/* Takes the next whole packet before the end. An acknowledgement's pair is the one that it opens.
 */
static struct pair *take_packet(const struct wire *wire, size_t *at, size_t end, uint32_t *weight)
{
    struct packet packet;

    if (end - *at < PACKET_HEADER || end - *at < packet_size(wire->bytes->data + *at))
        return nullptr;
    memcpy(&packet, wire->bytes->data + *at, sizeof(packet));
    *at += PACKET_HEADER + packet_payload(&packet);

    int from = atlas_find(harbour.atlas, &packet.source);
    int to = atlas_find(harbour.atlas, &packet.destination);
    bool is_ack = be32toh(packet.type) == PACKET_PROTOACK;

    HOLD(seed, from >= 0 && to >= 0, "the bytes before %zu on a wire are no packet", *at);
    *weight = is_ack ? 0 : 1 + (harbour.atlas->is_all_ours ? packet_payload(&packet) / 1024 : 0);
    return is_ack ? &model.pairs[to][from] : &model.pairs[from][to];
}

/* Cuts the stream anywhere. */
static void carry(uint32_t from, uint32_t to)
{
    const struct atlas *atlas = harbour.atlas;
    struct wire *wire = &model.wires[from][to];
    size_t room = 1 + pick(pick(4) ? 4 * PACKET_MAX : PACKET_HEADER);
    ssize_t moved = recv(harbour.wires[from][to], buffer_extend(wire->bytes, room), room, 0);
    struct pair *pair = nullptr;
    uint32_t weight = 0;

    wire->bytes->length -= room - (size_t)MAX(moved, 0);
    while ((pair = take_packet(wire, &wire->checked, wire->bytes->length, &weight))) {
        HOLD(seed, weight == 0 || pair->departed < pair->acknowledged + atlas->hiwater,
             "a packet left with %u unacknowledged", pair->departed - pair->acknowledged);
        pair->departed += weight;
    }
    moved = send(harbour.wires[to][from], wire->bytes->data + wire->passed,
                 MIN(room, wire->bytes->length - wire->passed), 0);
    wire->passed += (size_t)MAX(moved, 0);
    while ((pair = take_packet(wire, &wire->counted, wire->passed, &weight))) {
        pair->arrived += weight;
        pair->acknowledged += weight == 0 ? atlas->ackmark : 0;
        HOLD(seed, pair->acknowledged <= pair->arrived, "%u is acknowledged, but only %u arrived",
             pair->acknowledged, pair->arrived);
    }
}

/* A packet may waste as much of a chunk as it fills, and a large one has a chunk to itself. */
static void check_memory(const struct relay *relay)
{
    const struct atlas *atlas = relay->atlas;
    size_t whole = PACKET_HEADER + atlas->packet;
    size_t window = atlas->is_all_ours ? atlas->hiwater * (1024UL + PACKET_HEADER) + whole
                                       : atlas->hiwater * whole;
    size_t memory = atlas->memory_kb * 1024UL;

    HOLD(seed, relay->unsent_bytes <= memory / 2, "host %u has %zu bytes unsent", relay->host,
         relay->unsent_bytes);
    for (uint32_t local = 0; local < relay->self->count; local++) {
        struct stat duct;

        must_succeed(fstat(relay->ranks[local].memory, &duct));
        HOLD(seed,
             (size_t)duct.st_blocks * 512 <=
                 memory / relay->self->count + 3 * window * atlas->proc_count,
             "rank %u has %zu KB", relay->self->first + local, (size_t)duct.st_blocks / 2);
    }
}

static void take_step(void)
{
    const struct atlas *atlas = harbour.atlas;
    uint32_t rank = pick(atlas->proc_count);
    uint32_t host = pick(atlas->host_count);
    uint32_t other = pick(atlas->host_count);
    uint32_t choice = pick(8);

    harbour_board(rank);
    if (choice < 2) {
        harbour_turn(&harbour.relays[host]);
        check_memory(&harbour.relays[host]);
    } else if (choice < 5 && host != other) {
        carry(host, other);
    } else if (model.is_asleep && rank == SLEEPER) {
        return;
    } else if (choice < 7) {
        send_some(rank, pick(atlas->proc_count));
    } else {
        receive_some(rank);
    }
}

/* While the sleeper sleeps, what is for it need only have been started. */
static bool is_over(void)
{
    for (uint32_t from = model.is_asleep; from < harbour.atlas->proc_count; from++) {
        for (uint32_t to = 0; to < harbour.atlas->proc_count; to++) {
            const struct pair *pair = &model.pairs[from][to];
            bool is_held = model.is_asleep && to == SLEEPER;

            if ((is_held ? pair->sent : MIN(pair->ended, pair->received)) < message_count(from, to))
                return false;
        }
    }
    return true;
}

static void run(bool is_asleep)
{
    model.is_asleep = is_asleep;
    for (uint32_t steps = 0; !is_over(); steps++) {
        HOLD(seed, steps < STEPS_MAX, "it is stuck while rank 0 %s",
             is_asleep ? "sleeps" : "is awake");
        take_step();
    }
}

static void on_failure(const char *why)
{
    HOLD(seed, false, "a relay %s", why);
}

START_TEST(traffic_matches_the_model)
{
    struct atlas terms = {.memory_kb = 384};

    seed = (uint32_t)_i;
    memset(&model, 0, sizeof(model));
    model.random = seed;
    for (size_t i = 0; i < sizeof(model.noise); i++)
        model.noise[i] = (uint8_t)pick(UINT8_MAX + 1);
    terms.host_count = 2 + pick(HARBOUR_HOSTS_MAX - 1);
    terms.proc_count = terms.host_count + pick(PROCS_MAX - terms.host_count + 1);
    terms.packet = 1024 + pick(PACKET_MAX - 1024 + 1);
    terms.is_all_ours = pick(2);
    terms.hiwater = 1 + pick(terms.is_all_ours ? 32 : 8);
    terms.ackmark = 1 + pick(terms.hiwater);
    harbour_open(&terms, terms.host_count, on_failure);
    for (uint32_t i = 0; i < HARBOUR_HOSTS_MAX * HARBOUR_HOSTS_MAX; i++)
        model.wires[i / HARBOUR_HOSTS_MAX][i % HARBOUR_HOSTS_MAX].bytes = buffer_create();
    run(true);
    run(false);
    for (uint32_t i = 0; i < HARBOUR_HOSTS_MAX * HARBOUR_HOSTS_MAX; i++)
        buffer_release(model.wires[i / HARBOUR_HOSTS_MAX][i % HARBOUR_HOSTS_MAX].bytes);
    harbour_close();
}

TCase *flow_case(void)
{
    TCase *tcase = tcase_create("flow");

    tcase_add_loop_test(tcase, traffic_matches_the_model, 0, SEEDS);
    return tcase;
}
