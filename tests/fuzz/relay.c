/*
 * IMPI's packets, from another host or from a rank that writes anything to its duct, through the
 * relay to a rank that uses the library. The first byte sets the terms, and each piece is a deed.
 * Or, if that byte is GREETINGS, each is what a caller says while the hosts connect.
 */
#include "common/must.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"
#include "tests/unit/harbour.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    TAME,
    WILD,
    REMOTE,
    PROCS,
    REQUESTS = 4,
    PACKET_BYTES = 5000,
    SIZE_UNIT = 50,
    GREETINGS = UINT8_MAX,
    CALLERS_MAX = 32
};

enum deed {
    DEED_ARRIVE,   /* a count of zeros that follow, in SIZE_UNITs, then bytes; with none, the end */
    DEED_WRITE,    /* to the ring */
    DEED_SCRIBBLE, /* on the board: where, then bytes */

    /* A request's index, then its peer and tag, each plus 1, and its size. */
    DEED_RECEIVE,
    DEED_SEND,
    DEED_SEND_SYNCHRONOUSLY,
    DEED_CANCEL,
    DEED_TEST,
    DEEDS
};

FUZZ_FAKE(poll);
FUZZ_FAKE(accept4);

static const uint8_t rightful[sizeof(uint32_t) + ATLAS_SECRET] = {[3] = 1, 's', 'e', 'c'};
static struct reader greetings;
static int callers[CALLERS_MAX];
static size_t caller_count;
static bool has_rightful_come;

static jmp_buf failure;
static struct impi_request *requests[REQUESTS];
static uint8_t *messages[REQUESTS];

static void on_failure(const char *why)
{
    assert(why[0] && fuzz_is_printable(why));
    longjmp(failure, 1);
}

static void arrive(struct reader bytes)
{
    static const uint8_t zeros[UINT8_MAX * SIZE_UNIT];
    int wire = harbour.wires[0][1];
    size_t padding = fuzz_byte(&bytes) * (size_t)SIZE_UNIT;

    if (bytes.left + padding == 0)
        shutdown(wire, SHUT_WR);
    send(wire, bytes.next, bytes.left, 0);
    send(wire, zeros, padding, 0);
}

static void misbehave(enum deed deed, struct reader bytes)
{
    const struct duct *duct = &harbour_rank(WILD)->duct;

    if (deed == DEED_WRITE) {
        memcpy(duct->ring + duct->board->written % duct->shape.ring_size, bytes.next,
               MIN(bytes.left, duct->shape.ring_size));
        duct->board->written += bytes.left;
    } else {
        uint8_t *place = (uint8_t *)duct->board + fuzz_byte(&bytes) * sizeof(uint64_t);

        memcpy(place, bytes.next, MIN(bytes.left, 2 * sizeof(uint64_t)));
    }
}

static void call(enum deed deed, struct reader bytes)
{
    size_t index = fuzz_byte(&bytes) % REQUESTS;
    struct impi_request **request = &requests[index];
    int peer = fuzz_byte(&bytes) - 1;
    int tag = fuzz_byte(&bytes) - 1;
    size_t size = fuzz_byte(&bytes) * (size_t)SIZE_UNIT;
    struct impi_status status;

    if (deed == DEED_CANCEL) {
        impi_cancel(*request);
    } else if (deed == DEED_TEST) {
        if (impi_test(request, nullptr, &status) == 0 && !*request)
            assert(status.source >= IMPI_ANY_SOURCE && status.source < PROCS);
    } else if (!*request) {
        free(messages[index]);
        messages[index] = must_allocate(size, 1);
        if (deed == DEED_RECEIVE)
            impi_irecv(messages[index], size, peer, tag, 0, request);
        else
            (deed == DEED_SEND ? impi_isend : impi_issend)(messages[index], size, peer, tag, 0,
                                                           request);
    }
}

static void play(struct reader input)
{
    static uint8_t sent[64 * 1024];

    for (struct reader piece; fuzz_take(&input, &piece);) {
        enum deed deed = fuzz_byte(&piece) % DEEDS;

        if (deed == DEED_ARRIVE)
            arrive(piece);
        else if (deed < DEED_RECEIVE)
            misbehave(deed, piece);
        else
            call(deed, piece);
        harbour_turn(harbour.relays);
        if (deed == DEED_TEST) {
            impi_iprobe(IMPI_ANY_SOURCE, IMPI_ANY_TAG, 1, nullptr, nullptr);
            recv(harbour.wires[0][1], sent, sizeof(sent), 0);
        }
    }
}

/* The first is the listener, which is not there. */
int fake_poll(struct pollfd *polls, nfds_t count, int)
{
    polls[0].fd = -1;
    for (nfds_t i = 0; i < count; i++)
        polls[i].revents = POLLIN;
    return (int)count;
}

/* The last caller is the host that is due, so that the wait ends. */
int fake_accept4(int, __SOCKADDR_ARG, socklen_t *, int)
{
    struct reader greeting = reader_of(rightful, sizeof(rightful));

    errno = EAGAIN;
    if (caller_count == CALLERS_MAX)
        return -1;
    if (caller_count < CALLERS_MAX - 1)
        fuzz_take(&greetings, &greeting);
    has_rightful_come |=
        greeting.left >= sizeof(rightful) && memcmp(greeting.next, rightful, sizeof(rightful)) == 0;

    int fd = loop_pair(&callers[caller_count]);

    send(callers[caller_count++], greeting.next, greeting.left, 0);
    return fd;
}

static void greet(struct reader input)
{
    struct relay *relay = harbour.relays;

    greetings = input;
    has_rightful_come = false;
    harbour.atlas->clients[0].is_ours = true;
    memcpy(harbour.atlas->clients[0].secret, rightful + sizeof(uint32_t), ATLAS_SECRET);
    loop_hang_up(&relay->hosts[1].socket);
    relay->silence_s = UINT16_MAX;
    gather_hosts(relay);
    assert(has_rightful_come && relay->open_hosts == 1);
    while (caller_count > 0)
        loop_hang_up(&callers[--caller_count]);
}

void fuzz_one(struct reader input)
{
    uint8_t choice = fuzz_byte(&input);
    const struct atlas terms = {.host_count = 2,
                                .proc_count = PROCS,
                                .packet = PACKET_BYTES,
                                .ackmark = 2,
                                .hiwater = 4 + choice / 2U,
                                .is_all_ours = choice & 1,
                                .memory_kb = 256};

    harbour_open(&terms, 1, on_failure);
    if (choice == GREETINGS)
        greet(input);
    else if (setjmp(failure) == 0)
        play(input);
    harbour_close();
    memset(requests, 0, sizeof(requests));
}

/* A packet for the tame rank, about its first request. */
static void sow_packet(enum packet_type type, uint32_t source, uint32_t units,
                       uint32_t message_units)
{
    const struct packet packet = {.type = htobe32(type),
                                  .length = htobe32(units * SIZE_UNIT),
                                  .source = harbour_identity(source),
                                  .destination = harbour_identity(TAME),
                                  .send_id = htobe64(1ULL << 32),
                                  .receive_id = htobe64(1),
                                  .message_length = htobe64((uint64_t)message_units * SIZE_UNIT)};

    if (source == WILD)
        sow("bmz|", DEED_WRITE, &packet, PACKET_HEADER, units * SIZE_UNIT);
    else
        sow("bbm|", DEED_ARRIVE, units, &packet, PACKET_HEADER);
}

void fuzz_sow(void)
{
    sow("buz|u|ut.", GREETINGS, 1, ATLAS_SECRET, 2, 1, "se");

    sow("bbbbbb|", 9, DEED_RECEIVE, 0, 0, 0, 200);
    sow_packet(PACKET_DATASYNC, REMOTE, 100, 200);
    sow("bb|", DEED_TEST, 0);
    sow_packet(PACKET_DATA, REMOTE, 100, 200);
    sow_packet(PACKET_FINI, REMOTE, 0, 0);
    sow("bb|b.", DEED_TEST, 0, DEED_ARRIVE);

    sow("bbbbbb|", 0, DEED_SEND, 0, REMOTE + 1, 1, 255);
    sow_packet(PACKET_SYNCACK, REMOTE, 0, 0);
    sow_packet(PACKET_PROTOACK, REMOTE, 0, 0);
    sow("bb.", DEED_TEST, 0);

    sow("bbbbbb|bb|", 0, DEED_SEND_SYNCHRONOUSLY, 0, WILD + 1, 1, 1, DEED_CANCEL, 0);
    sow_packet(PACKET_CANCELYES, WILD, 0, 0);
    sow_packet(PACKET_DATA, WILD, 1, 1);
    sow_packet(PACKET_CANCEL, WILD, 0, 0);
    sow("bb|bbn.", DEED_TEST, 0, DEED_SCRIBBLE, 24, 1);
}
