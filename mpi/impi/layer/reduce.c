/*
 * Reductions. Each part reduces natively, and one result crosses. Where the order matters and the
 * parts are interleaved, no part can, and every rank's value takes part by itself.
 */
#include "mpi/impi/layer/layer.h"

#include <limits.h>

enum {
    TAG_REDUCE = 190,
    TAG_SCAN = 200
};

struct sum {
    const void *own;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    struct span *span;
};

static struct scratch scratch_for(const struct sum *sum)
{
    return type_scratch((size_t)sum->count, sum->type);
}

static void copy(const struct sum *sum, const void *from, void *to)
{
    if (from != to)
        type_copy(from, sum->count, sum->type, to, sum->count, sum->type);
}

static void pass(struct batch *batch, enum mode mode, const struct sum *sum, const void *buffer,
                 int peer)
{
    batch_add(batch, mode, buffer, sum->count, sum->type, peer);
    batch_wait(batch);
}

/* The root's part in it: MPI_Reduce_local adds on the left, so it begins with the last. */
static void fold(struct batch *batch, const struct sum *sum, const void *partial, void *result,
                 bool is_by_part)
{
    const struct span *span = sum->span;
    const struct scratch next = scratch_for(sum);
    int last = (is_by_part ? span->part_count : span->size) - 1;

    for (int i = last; i >= 0; i--) {
        int from = is_by_part ? collective_leader(span, &span->parts[i], span->rank) : i;

        if (from != span->rank)
            pass(batch, MODE_RECEIVE, sum, i == last ? result : next.buffer, from);
        else if (i == last)
            copy(sum, partial, result);
        if (i < last)
            batch_note(batch, PMPI_Reduce_local(from == span->rank ? partial : next.buffer, result,
                                                sum->count, sum->type, sum->op));
    }
    free(next.memory);
}

static int reduce(const struct sum *sum, void *result, int root)
{
    struct span *span = sum->span;
    /* LAM's reductions share the program's own context. */
    struct batch batch = {span, TAG_REDUCE, .is_open = !world.atlas->is_all_ours};
    int is_commutative = 0;

    if (!span_has(span, root) || sum->count < 0)
        return sum->count < 0 ? MPI_ERR_COUNT : MPI_ERR_ROOT;
    PMPI_Op_commutative(sum->op, &is_commutative);
    if (!is_commutative || world.atlas->client_count > 2)
        collective_need_ours("a reduction that is not commutative, or among over two clients,");

    bool is_by_part = is_commutative || span->is_ordered;
    int leader = is_by_part ? collective_leader(span, span->own, root) : span->rank;
    bool is_shared = is_by_part && span->own->count > 1;
    const struct scratch partial = span->rank == leader && (is_shared || sum->own == result)
                                       ? scratch_for(sum)
                                       : (struct scratch){nullptr, (void *)sum->own};

    if (is_shared)
        batch_await_native(&batch,
                           PMPI_Ireduce(sum->own, partial.memory ? partial.buffer : nullptr,
                                        sum->count, sum->type, sum->op, span_inner_of(span, leader),
                                        span->inner, &batch.native));
    else
        copy(sum, sum->own, partial.buffer);
    if (span->rank == root)
        fold(&batch, sum, partial.buffer, result, is_by_part);
    else if (span->rank == leader)
        pass(&batch, MODE_STANDARD, sum, partial.buffer, root);
    free(partial.memory);
    return batch.error;
}

#define SUM(count)                                                                                 \
    (struct sum)                                                                                   \
    {                                                                                              \
        out == MPI_IN_PLACE ? in : out, count, type, op, span                                      \
    }

OVERRIDE(MPI_Reduce)
(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, reduce(&SUM(count), in, root))
                : PMPI_Reduce(out, in, count, type, op, root, comm);
}

OVERRIDE(MPI_Allreduce)
(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    if (!span)
        return PMPI_Allreduce(out, in, count, type, op, comm);

    int result = reduce(&SUM(count), in, 0);

    return layer_raise(span,
                       result == MPI_SUCCESS ? collective_bcast(in, count, type, 0, span) : result);
}

static int reduce_scatter(struct sum sum, void *in, const int *counts)
{
    int *places = must_allocate((size_t)sum.span->size, sizeof(*places));
    int each = sum.count;
    long total = 0;

    collective_need_ours("MPI_Reduce_scatter");
    for (int rank = 0; rank < sum.span->size && total <= INT_MAX; rank++) {
        places[rank] = (int)total;
        total += counts ? counts[rank] : each;
    }
    if (total > INT_MAX)
        layer_fail(
            "called MPI_Reduce_scatter for over 2^31 elements, which does not work across clients");
    sum.count = (int)total;

    const struct scratch all = type_scratch(sum.span->rank == 0 ? (size_t)total : 0, sum.type);
    int result = reduce(&sum, all.buffer, 0);

    if (result == MPI_SUCCESS)
        result = blocks_scatter(
            (struct blocks){all.buffer, each, sum.type, counts, places, nullptr},
            (struct blocks){in, counts ? counts[sum.span->rank] : each, .type = sum.type}, 0,
            sum.span);
    free(all.memory);
    free(places);
    return layer_raise(sum.span, result);
}

OVERRIDE(MPI_Reduce_scatter)
(const void *out, void *in, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? reduce_scatter(SUM(0), in, counts)
                : PMPI_Reduce_scatter(out, in, counts, type, op, comm);
}

OVERRIDE(MPI_Reduce_scatter_block)
(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? reduce_scatter(SUM(count), in, nullptr)
                : PMPI_Reduce_scatter_block(out, in, count, type, op, comm);
}

/* Runs of ranks are scanned natively, and each run's last rank hands the total on to the next's. */
static int scan(const struct sum *sum, void *result, bool is_inclusive)
{
    struct span *span = sum->span;
    struct batch batch = {span, .tag = TAG_SCAN};
    int length = span->is_ordered ? span->own->count : 1;
    int first = span->is_ordered ? span->own->members[0] : span->rank;
    int last = first + length - 1;
    const struct scratch total = scratch_for(sum);
    const struct scratch before = scratch_for(sum);

    collective_need_ours("MPI_Scan or MPI_Exscan");
    if (length > 1)
        batch_await_native(&batch, PMPI_Iscan(sum->own, total.buffer, sum->count, sum->type,
                                              sum->op, span->inner, &batch.native));
    else
        copy(sum, sum->own, total.buffer);
    if (first > 0 && span->rank == last)
        pass(&batch, MODE_RECEIVE, sum, before.buffer, first - 1);
    if (first > 0 && length > 1)
        batch_await_native(&batch, PMPI_Ibcast(before.buffer, sum->count, sum->type, length - 1,
                                               span->inner, &batch.native));
    if (first > 0)
        batch_note(&batch,
                   PMPI_Reduce_local(before.buffer, total.buffer, sum->count, sum->type, sum->op));
    if (span->rank == last && last + 1 < span->size)
        pass(&batch, MODE_STANDARD, sum, total.buffer,
             span->is_ordered ? last + span->own[1].count : last + 1);
    if (!is_inclusive && span->rank < last)
        batch_add(&batch, MODE_STANDARD, total.buffer, sum->count, sum->type, span->rank + 1);
    if (!is_inclusive && span->rank > first)
        batch_add(&batch, MODE_RECEIVE, result, sum->count, sum->type, span->rank - 1);
    else if (is_inclusive || first > 0)
        copy(sum, is_inclusive ? total.buffer : before.buffer, result);
    batch_wait(&batch);
    free(total.memory);
    free(before.memory);
    return layer_raise(span, batch.error);
}

OVERRIDE(MPI_Scan)
(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? scan(&SUM(count), in, true) : PMPI_Scan(out, in, count, type, op, comm);
}

OVERRIDE(MPI_Exscan)
(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? scan(&SUM(count), in, false) : PMPI_Exscan(out, in, count, type, op, comm);
}
