/*
 * pmgr-play STEP...: a pmgr program that does what its arguments say (see play.h), and checks every
 * result.
 * It uses only the public API, so it also runs on another implementation of the library.
 */
#include "common/must.h"
#include "mpi/pmgr/client/pmgr_collective_client.h"
#include "tests/programs/play.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* MVAPICH's library lacks these. */
#pragma weak pmgr_allreduce_int64t
#pragma weak pmgr_aggregate

static int rank;
static int ranks;
static unsigned round_number; /* makes each collective's data its own */
static int64_t gate_us;

static uint8_t byte_of(int from, int to, int index)
{
    return (uint8_t)(((unsigned)from * 2654435761U + (unsigned)to * 40503U * 257U +
                      (unsigned)index * 2246822519U + round_number * 3266489917U) >>
                     17);
}

enum {
    EACH = -1,
    ANYONE = -2
};

/* The blocks that go from one rank to another. There is one for each rank if either is EACH. */
static uint8_t *make_blocks(int from, int to, int size)
{
    int count = from == EACH || to == EACH ? ranks : 1;
    uint8_t *blocks = must_allocate((size_t)count, (size_t)size + 1);
    uint8_t *next = blocks;

    for (int block = 0; block < count; block++) {
        for (int index = 0; index < size; index++)
            *next++ = byte_of(from == EACH ? block : from, to == EACH ? block : to, index);
    }
    return blocks;
}

static uint8_t *make_room(int size)
{
    return must_allocate((size_t)ranks, (size_t)size + 1);
}

/* Frees what was received. */
static void check_blocks(const struct step *step, uint8_t *received, int from, int to)
{
    uint8_t *expected = make_blocks(from, to, step->a);

    play_require(memcmp(received, expected, (size_t)step->a * (size_t)(from == EACH ? ranks : 1)) ==
                     0,
                 step->text);
    free(expected);
    free(received);
}

static void do_bcast(const struct step *step)
{
    uint8_t *data =
        rank == step->b ? make_blocks(rank, ANYONE, step->a) : must_allocate((size_t)step->a, 1);

    play_require(pmgr_bcast(data, step->a, step->b) == PMGR_SUCCESS, step->text);
    check_blocks(step, data, step->b, ANYONE);
}

static void do_gather(const struct step *step)
{
    uint8_t *send = make_blocks(rank, step->b, step->a);
    uint8_t *receive = make_room(step->a);

    play_require(pmgr_gather(send, step->a, receive, step->b) == PMGR_SUCCESS, step->text);
    free(send);
    if (rank == step->b)
        check_blocks(step, receive, EACH, rank);
    else
        free(receive);
}

static void do_scatter(const struct step *step)
{
    uint8_t *send = make_blocks(rank, rank == step->b ? EACH : ANYONE, step->a);
    uint8_t *receive = must_allocate((size_t)step->a, 1);

    play_require(pmgr_scatter(send, step->a, receive, step->b) == PMGR_SUCCESS, step->text);
    free(send);
    check_blocks(step, receive, step->b, rank);
}

/* In place, as MVAPICH does it. */
static void do_allgather(const struct step *step)
{
    uint8_t *send = make_blocks(rank, ANYONE, step->a);
    uint8_t *receive = make_room(step->a);
    uint8_t *own = memcpy(receive + (size_t)rank * (size_t)step->a, send, (size_t)step->a);

    free(send);
    play_require(pmgr_allgather(own, step->a, receive) == PMGR_SUCCESS, step->text);
    check_blocks(step, receive, EACH, ANYONE);
}

static void do_alltoall(const struct step *step)
{
    uint8_t *send = make_blocks(rank, EACH, step->a);
    uint8_t *receive = make_room(step->a);

    play_require(pmgr_alltoall(send, step->a, receive) == PMGR_SUCCESS, step->text);
    free(send);
    check_blocks(step, receive, EACH, rank);
}

static void do_allgatherstr(const struct step *step)
{
    char text[32];
    char **strings = nullptr;
    char *buffer = nullptr;

    snprintf(text, sizeof(text), "host-%d", rank);
    play_require(pmgr_allgatherstr(text, &strings, &buffer) == PMGR_SUCCESS, step->text);
    for (int other = 0; other < ranks; other++) {
        snprintf(text, sizeof(text), "host-%d", other);
        play_require(strcmp(strings[other], text) == 0, step->text);
    }
    free(strings);
    free(buffer);
}

static void do_allreduce(const struct step *step)
{
    const int64_t unit = INT64_C(1) << 33;
    int64_t own = rank * unit - 5;
    int64_t sum = 0;
    int64_t max = 0;

    play_require(pmgr_allreduce_int64t(&own, &sum, PMGR_SUM) == PMGR_SUCCESS &&
                     pmgr_allreduce_int64t(&own, &max, PMGR_MAX) == PMGR_SUCCESS,
                 step->text);
    play_require(sum == unit * ranks / 2 * (ranks - 1) - INT64_C(5) * ranks &&
                     max == (ranks - 1) * unit - 5,
                 step->text);
}

/* Rank r gives its number 1 + r % 3 times. */
static void do_aggregate(const struct step *step)
{
    const int send[] = {rank, rank, rank};
    int *receive = must_allocate((size_t)ranks, sizeof(send));
    int *seen = must_allocate((size_t)ranks, sizeof(*seen));
    int64_t written = 0;

    play_require(pmgr_aggregate(send, (1 + rank % 3) * (int64_t)sizeof(int), receive,
                                ranks * (int64_t)sizeof(send), &written) == PMGR_SUCCESS,
                 step->text);
    for (size_t i = 0; i < (size_t)written / sizeof(int); i++) {
        play_require(receive[i] >= 0 && receive[i] < ranks, step->text);
        seen[receive[i]]++;
    }
    for (int other = 0; other < ranks; other++)
        play_require(seen[other] == 1 + other % 3, step->text);
    free(receive);
    free(seen);
}

static void do_open(const struct step *step)
{
    play_require(pmgr_open() == PMGR_SUCCESS, step->text);
}

static void do_close(const struct step *step)
{
    play_require(pmgr_close() == PMGR_SUCCESS, step->text);
}

static void do_barrier(const struct step *step)
{
    play_require(pmgr_barrier() == PMGR_SUCCESS, step->text);
}

/* Ask for an allgather of this size, with no such buffers. */
static void do_overreach(const struct step *step)
{
    char byte = 0;

    pmgr_allgather(&byte, step->a, &byte);
    play_require(false, step->text);
}

static void do_abort(const struct step *step)
{
    const char *text = getenv("ABORT_TEXT");

    pmgr_abort(step->a, "%s", text ? text : "out of luck");
    exit(step->b);
}

static void do_say(const struct step *)
{
    printf("rank %d of %d: ok\n", rank, ranks);
}

/* Wait for a time of day, given in seconds and milliseconds. */
static void do_gate(const struct step *step)
{
    gate_us = step->a * INT64_C(1000000) + step->b * INT64_C(1000);
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){step->a, step->b * 1000000L},
                    nullptr);
}

/* Print the microseconds since the gate. */
static void do_lap(const struct step *)
{
    struct timeval now;

    gettimeofday(&now, nullptr);
    printf("%lld\n", (long long)(now.tv_sec * INT64_C(1000000) + now.tv_usec - gate_us));
}

static const struct verb verbs[] = {
    {"open", do_open},
    {"close", do_close},
    {"barrier", do_barrier},
    {"bcast", do_bcast},         /* SIZE,ROOT */
    {"gather", do_gather},       /* SIZE,ROOT */
    {"scatter", do_scatter},     /* SIZE,ROOT */
    {"allgather", do_allgather}, /* SIZE */
    {"alltoall", do_alltoall},   /* SIZE */
    {"allgatherstr", do_allgatherstr},
    {"allreduce", do_allreduce},
    {"aggregate", do_aggregate},
    {"overreach", do_overreach}, /* SIZE */
    {"abort", do_abort},         /* CODE,STATUS */
    {"say", do_say},
    {"gate", do_gate},
    {"lap", do_lap},
    {},
};

int main(int argc, char *argv[])
{
    int id = 0;

    pmgr_init(&argc, &argv, &ranks, &rank, &id);
    play_require(id != 0, "pmgr_init");
    for (int i = 1; i < argc; i++) {
        round_number += !strchr(argv[i], ':');
        play_step(argv[i], rank, verbs);
    }
    return pmgr_finalize();
}
