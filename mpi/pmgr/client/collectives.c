/*
 * The compound calls are made of the same basic ones as in LLNL's client (for allreducemaxint,
 * MVAPICH's), so that a job can mix this library with those clients in flat mode.
 */
#include "mpi/pmgr/client/pmgr_collective_client.h"
#include "mpi/pmgr/client/session.h"
#include "mpi/pmgr/wire.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

static bool check_open(void)
{
    if (!session.open)
        pmgr_error("a collective was called outside pmgr_open .. pmgr_close");
    return session.open;
}

[[noreturn]] static void refuse_as_too_large(const struct pattern_call *call)
{
    pmgr_abort(1,
               "%s over %d ranks is past the limit of %d MiB for one collective. Send the data "
               "in pieces",
               pattern_label(call).text, session.ranks, PATTERN_POOL_MAX >> 20);
    exit(EXIT_FAILURE);
}

static void send_request(const struct pattern_call *call, const void *input, size_t length)
{
    int32_t header[WIRE_HEADER_WORDS];
    size_t header_length = wire_encode_request(call, length, header);

    if (pmgr_echo_debug > 0)
        pmgr_debug(2, "%s", pattern_label(call).text);
    channel_send(&session.channel,
                 (struct iovec[2]){{header, header_length}, {(void *)input, length}});
}

static int exchange(enum pattern_kind kind, int root, int size, const void *input, void *output)
{
    const struct pattern_call call = {kind, (uint32_t)root, (uint32_t)size};
    uint32_t ranks = (uint32_t)session.ranks;
    uint32_t rank = (uint32_t)session.rank;

    if (!check_open() || size <= 0 || root < 0 || root >= session.ranks)
        return PMGR_FAILURE;
    if (!pattern_is_valid(&call, ranks))
        refuse_as_too_large(&call);

    size_t input_length = pattern_input_length(&call, ranks, rank);
    size_t output_length = pattern_output_length(&call, ranks, rank);

    if ((input_length > 0 && !input) || (output_length > 0 && !output))
        return PMGR_FAILURE;
    if (ranks == 1) {
        pattern_extract(&call, ranks, rank, input, output);
        return PMGR_SUCCESS;
    }
    send_request(&call, input, input_length);
    if (output_length > 0)
        channel_receive(&session.channel, output, output_length);
    return PMGR_SUCCESS;
}

int pmgr_barrier(void)
{
    int32_t reply = 0;

    if (!check_open())
        return PMGR_FAILURE;
    if (session.ranks > 1) {
        send_request(&(struct pattern_call){.kind = PATTERN_BARRIER}, nullptr, 0);
        channel_receive(&session.channel, &reply, sizeof(reply));
    }
    return PMGR_SUCCESS;
}

int pmgr_bcast(void *buffer, int size, int root)
{
    return exchange(PATTERN_BCAST, root, size, buffer, buffer);
}

int pmgr_gather(const void *send, int size, void *receive, int root)
{
    return exchange(PATTERN_GATHER, root, size, send, receive);
}

int pmgr_scatter(const void *send, int size, void *receive, int root)
{
    return exchange(PATTERN_SCATTER, root, size, send, receive);
}

int pmgr_allgather(const void *send, int size, void *receive)
{
    return exchange(PATTERN_ALLGATHER, 0, size, send, receive);
}

int pmgr_alltoall(const void *send, int size, void *receive)
{
    return exchange(PATTERN_ALLTOALL, 0, size, send, receive);
}

/* Folds the value at index into the first one. */
typedef void fold_fn(void *values, size_t index);

static void fold_sum_int64(void *values, size_t index)
{
    ((uint64_t *)values)[0] += ((uint64_t *)values)[index];
}

static void fold_max_int64(void *values, size_t index)
{
    int64_t *numbers = values;

    numbers[0] = MAX(numbers[0], numbers[index]);
}

static void fold_max_int(void *values, size_t index)
{
    int *numbers = values;

    numbers[0] = MAX(numbers[0], numbers[index]);
}

static int allreduce(const void *in, void *out, size_t size, fold_fn *fold)
{
    if (!check_open() || !in || !out)
        return PMGR_FAILURE;

    size_t count = session.rank == 0 ? (size_t)session.ranks : 0;
    void *values = pmgr_malloc(count * size, "a reduction");

    pmgr_gather(in, (int)size, values, 0);
    for (size_t index = 1; index < count; index++)
        fold(values, index);
    if (count > 0)
        memcpy(out, values, size);
    free(values);
    return pmgr_bcast(out, (int)size, 0);
}

int pmgr_allreduce_int64t(const int64_t *in, int64_t *out, pmgr_op op)
{
    if (op != PMGR_SUM && op != PMGR_MAX)
        return PMGR_FAILURE;
    return allreduce(in, out, sizeof(*in), op == PMGR_SUM ? fold_sum_int64 : fold_max_int64);
}

int pmgr_allreducemaxint(const int *in, int *out)
{
    return allreduce(in, out, sizeof(*in), fold_max_int);
}

int pmgr_allgatherstr(const char *string, char ***strings, char **buffer)
{
    if (!string || !strings || !buffer)
        return PMGR_FAILURE;

    int64_t length = (int64_t)strlen(string) + 1;
    int64_t longest = 0;

    if (pmgr_allreduce_int64t(&length, &longest, PMGR_MAX) != PMGR_SUCCESS)
        return PMGR_FAILURE;

    const struct pattern_call call = {PATTERN_ALLGATHER, 0, (uint32_t)MIN(longest, INT_MAX)};
    size_t ranks = (size_t)session.ranks;

    if (!pattern_is_valid(&call, (uint32_t)ranks))
        refuse_as_too_large(&call);
    *buffer = pmgr_malloc(ranks * call.size, "the ranks' strings");
    *strings = pmgr_malloc(ranks * sizeof(**strings), "the ranks' strings");
    for (size_t rank = 0; rank < ranks; rank++)
        (*strings)[rank] = *buffer + rank * call.size;
    strncpy(*buffer, string, call.size);
    return pmgr_allgather(*buffer, (int)call.size, *buffer);
}

/* Version 8 has no such operation, so under another launcher each rank broadcasts in turn. */
static int64_t aggregate_by_bcast(const void *send, int64_t size, char *receive, int64_t capacity)
{
    int64_t *sizes = pmgr_malloc((size_t)session.ranks * sizeof(*sizes), "the ranks' sizes");
    int64_t total = 0;

    pmgr_allgather(&size, sizeof(size), sizes);
    for (int rank = 0; rank < session.ranks; total += sizes[rank++]) {
        if (sizes[rank] == 0 || total + sizes[rank] > capacity)
            continue;
        if (rank == session.rank)
            memcpy(receive + total, send, (size_t)size);
        pmgr_bcast(receive + total, (int)sizes[rank], rank);
    }
    free(sizes);
    return total;
}

int pmgr_aggregate(const void *send, int64_t size, void *receive, int64_t capacity,
                   int64_t *written)
{
    const struct pattern_call call = {.kind = PATTERN_AGGREGATE};

    if (!check_open() || !send || !receive || !written || size < 0 || capacity < 0 ||
        (session.ranks == 1 && size > capacity))
        return PMGR_FAILURE;
    if (size > PATTERN_POOL_MAX)
        refuse_as_too_large(&call);
    if (channel_is_shared(&session.channel)) {
        send_request(&call, send, (size_t)size);
        *written = (int64_t)channel_receive(&session.channel, receive, (size_t)capacity);
    } else {
        /* send may lie inside receive, where earlier ranks' blocks would overwrite it. */
        void *copy = memcpy(pmgr_malloc((size_t)size, "a block"), send, (size_t)size);

        *written = aggregate_by_bcast(copy, size, receive, capacity);
        free(copy);
    }
    if (*written > capacity) {
        pmgr_error("pmgr_aggregate needs a buffer of %" PRId64 " bytes, but has %" PRId64, *written,
                   capacity);
        exit(EXIT_FAILURE);
    }
    return PMGR_SUCCESS;
}
