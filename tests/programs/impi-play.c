/* A rank that uses librigging_impi as its arguments say; see play.h. Ranks are the world's. */
#include "common/must.h"
#include "mpi/impi/client/rigging_impi.h"
#include "tests/programs/play.h"

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PATTERN = 1 << 21,
    TAGS = 4
};

static uint8_t inbox[PATTERN];
static int rank;
static int size;

static void check(int result)
{
    if (result < 0) {
        printf("rank %d: error %d: %s\n", rank, result, impi_error());
        exit(3);
    }
}

/* Filled at the first use, so that a timed start does not include it. */
static const uint8_t *pattern(void)
{
    static uint8_t bytes[PATTERN];
    static uint32_t filled;

    for (; filled < PATTERN; filled++)
        bytes[filled] = (uint8_t)(filled * 2654435761U >> 13);
    return bytes;
}

static uint32_t mix(uint32_t a, uint32_t b)
{
    uint64_t x = ((uint64_t)a << 32 | b) * 0x9e3779b97f4a7c15 + 1;

    x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
    return (uint32_t)(x ^ x >> 29);
}

struct message {
    const uint8_t *bytes;
    size_t length;
    int tag;
    bool is_synchronous;
};

/* Lengths are spread over every scale up to 512 KiB, with some right at a packet's usual size. */
static struct message message_of(int seed, int from, int to, int number)
{
    uint32_t key = mix(mix((uint32_t)seed, (uint32_t)number), (uint32_t)(from << 16 | to));
    size_t length = mix(key, 1) % (1U << mix(key, 2) % 20);

    if (mix(key, 3) % 32 == 0)
        length = 65535 + mix(key, 4) % 3;
    return (struct message){pattern() + mix(key, 5) % (PATTERN / 2), length,
                            (int)(mix(key, 6) % TAGS), mix(key, 7) % 5 == 0};
}

static struct impi_status receive_somehow(int source, int tag, uint32_t way)
{
    struct impi_request *request = nullptr;
    struct impi_status status;
    int is_done = 0;

    if (way == 0) {
        check(impi_probe(source, tag, 0, &status));
        check(impi_recv(inbox, status.length, status.source, status.tag, 0, &status));
    } else if (way == 1) {
        check(impi_irecv(inbox, sizeof(inbox), source, tag, 0, &request));
        check(impi_test(&request, &is_done, &status));
        check(is_done ? 0 : impi_wait(&request, &status));
    } else {
        check(impi_recv(inbox, sizeof(inbox), source, tag, 0, &status));
    }
    return status;
}

/* traffic=SEED,COUNT: so many messages between every two ranks, received in a random order. */
static void do_traffic(const struct step *step)
{
    int total = size * step->b;
    struct impi_request **sends = must_allocate((size_t)total, sizeof(struct impi_request *));
    bool *has_come = must_allocate((size_t)total, sizeof(*has_come));

    assert(size > 0);
    for (int i = 0; i < total; i++) {
        const struct message it = message_of(step->a, rank, i % size, i / size);

        check((it.is_synchronous ? impi_issend : impi_isend)(it.bytes, it.length, i % size, it.tag,
                                                             0, &sends[i]));
    }
    for (int round = 0; round < total; round++) {
        uint32_t key = mix((uint32_t)(step->a + rank), (uint32_t)round);
        int i = (int)(key % (uint32_t)total);

        while (has_come[i])
            i = (i + 1) % total;

        int tag =
            mix(key, 1) % 2 ? IMPI_ANY_TAG : message_of(step->a, i % size, rank, i / size).tag;
        const struct impi_status got =
            receive_somehow(mix(key, 2) % 2 ? IMPI_ANY_SOURCE : i % size, tag, mix(key, 3) % 3);

        /* It must be that sender's first that fits. */
        for (i = got.source;
             i < total &&
             (has_come[i] ||
              (tag != IMPI_ANY_TAG && message_of(step->a, got.source, rank, i / size).tag != tag));)
            i += size;

        const struct message due = message_of(step->a, got.source, rank, i / size);

        play_require(i < total && got.tag == due.tag && got.length == due.length &&
                         memcmp(inbox, due.bytes, due.length) == 0,
                     step->text);
        has_come[i] = true;
    }
    for (int i = 0; i < total; i++)
        check(impi_wait(&sends[i], nullptr));
    free(sends);
    free(has_come);
}

static void do_barrier(const struct step *)
{
    for (int gap = 1; gap < size; gap *= 2) {
        check(impi_send(nullptr, 0, (rank + gap) % size, 0, 2));
        check(impi_recv(nullptr, 0, (rank + size - gap) % size, 0, 2, nullptr));
    }
}

/* The verbs below deal with this partner, or with every other rank if it is -1. */
static int partner = -1;

static void do_with(const struct step *step)
{
    partner = step->a;
}

static bool is_partner(int other)
{
    return partner < 0 ? other != rank : other == partner;
}

/* send=COUNT,BYTES, and recv likewise. */
static void do_send(const struct step *step)
{
    for (int i = 0; i < step->a * size; i++) {
        if (is_partner(i % size))
            check(impi_send(pattern() + i / size % 999, (size_t)step->b, i % size, 7, 0));
    }
}

static void do_recv(const struct step *step)
{
    struct impi_status status;

    for (int i = 0; i < step->a * size; i++) {
        if (!is_partner(i % size))
            continue;
        check(impi_recv(inbox, (size_t)step->b, i % size, 7, 0, &status));
        play_require(status.length == (size_t)step->b &&
                         memcmp(inbox, pattern() + i / size % 999, status.length) == 0,
                     step->text);
    }
}

static struct impi_request *pending[4096];
static size_t pending_count;

static void do_isend(const struct step *step)
{
    for (int i = 0; i < step->a; i++)
        check(impi_isend(pattern() + i % 999, (size_t)step->b, partner, 7, 0,
                         &pending[pending_count++]));
}

static void do_issend(const struct step *step)
{
    check(impi_issend(pattern(), (size_t)step->b, partner, step->a, 0, &pending[pending_count++]));
}

static void do_irecv(const struct step *step)
{
    check(impi_irecv(inbox, (size_t)step->b, partner, step->a, 0, &pending[pending_count++]));
}

static void do_cancel(const struct step *)
{
    check(impi_cancel(pending[pending_count - 1]));
}

static void do_test(const struct step *step)
{
    int is_done = 0;

    check(impi_test(&pending[pending_count - 1], &is_done, nullptr));
    play_require(is_done == step->a, step->text);
}

static void do_wait(const struct step *step)
{
    int cancelled = 0;

    for (struct impi_status status; pending_count > 0; cancelled += status.cancelled)
        check(impi_wait(&pending[--pending_count], &status));
    play_require(cancelled == step->a, step->text);
}

static void do_iprobe(const struct step *step)
{
    int is_found = 0;

    check(impi_iprobe(partner, step->a, 0, &is_found, nullptr));
    play_require(is_found == step->b, step->text);
}

/* show=COUNT: print the next messages, whatever they are. */
static void do_show(const struct step *step)
{
    struct impi_status it;

    for (int i = 0; i < step->a; i++) {
        check(impi_recv(inbox, sizeof(inbox), IMPI_ANY_SOURCE, IMPI_ANY_TAG, 0, &it));
        printf("from %d tag %d: %zu bytes, %02x to %02x\n", it.source, it.tag, it.length,
               it.length ? inbox[0] : 0, it.length ? inbox[it.length - 1] : 0);
    }
}

static void do_say(const struct step *)
{
    printf("rank %d of %d, client %d of %d: ok\n", rank, size, impi_client_of(rank),
           impi_clients());
}

/* mark=N and await=N order the ranks through files, with no message. */
static void do_file(const struct step *step)
{
    char name[32];

    snprintf(name, sizeof(name), "mark%d", step->a);
    if (strstr(step->text, "mark"))
        fclose(must_have(fopen(name, "we")));
    while (access(name, F_OK) < 0)
        play_sleep_ms(10);
}

static void do_finalize(const struct step *)
{
    check(impi_finalize());
}

int main(int argc, char *argv[])
{
    static const struct verb verbs[] = {
        {"traffic", do_traffic}, {"barrier", do_barrier},   {"with", do_with},
        {"send", do_send},       {"recv", do_recv},         {"isend", do_isend},
        {"issend", do_issend},   {"irecv", do_irecv},       {"cancel", do_cancel},
        {"test", do_test},       {"wait", do_wait},         {"iprobe", do_iprobe},
        {"show", do_show},       {"say", do_say},           {"mark", do_file},
        {"await", do_file},      {"finalize", do_finalize}, {}};

    setlinebuf(stdout);
    check(impi_init());
    rank = impi_rank();
    size = impi_size();
    for (int i = 1; i < argc; i++)
        play_step(argv[i], rank, verbs);
    return EXIT_SUCCESS;
}
