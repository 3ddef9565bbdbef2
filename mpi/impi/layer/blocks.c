/*
 * Collectives with a block for each rank. A block that has one destination goes straight there,
 * and so crosses once. One that all ranks want crosses once to each other client's master.
 */
#include "mpi/impi/layer/layer.h"

#include <stdckdint.h>

enum {
    TAG_GATHER = 130,
    TAG_SCATTER = 150,
    TAG_ALLTOALL = 170,
    TAG_ALLGATHER = 240
};

static int count_at(struct blocks blocks, int rank)
{
    return blocks.counts ? blocks.counts[rank] : blocks.count;
}

static struct blocks block_at(struct blocks blocks, int rank)
{
    MPI_Aint place = blocks.places ? blocks.places[rank] : (MPI_Aint)rank * blocks.count;

    return (struct blocks){
        (const char *)blocks.buffer + (blocks.types ? place : place * type_extent(blocks.type)),
        count_at(blocks, rank), .type = blocks.types ? blocks.types[rank] : blocks.type};
}

/* Both sides know when a block is empty. */
static void move(struct batch *batch, enum mode mode, struct blocks block, int peer)
{
    if (block.count < 0 || type_bytes(block.count, block.type) > 0)
        batch_add(batch, mode, block.buffer, block.count, block.type, peer);
}

static int funnel(struct blocks own, struct blocks all, int root, struct span *span, bool is_gather)
{
    struct batch batch = {span, .tag = is_gather ? TAG_GATHER : TAG_SCATTER};

    if (!span_has(span, root))
        return MPI_ERR_ROOT;
    for (int rank = 0; rank < span->size && span->rank == root; rank++) {
        if (rank != root || own.buffer != MPI_IN_PLACE)
            move(&batch, is_gather ? MODE_RECEIVE : MODE_STANDARD, block_at(all, rank), rank);
    }
    if (own.buffer != MPI_IN_PLACE)
        move(&batch, is_gather ? MODE_STANDARD : MODE_RECEIVE, own, root);
    return batch_wait(&batch);
}

int blocks_gather(struct blocks own, struct blocks all, int root, struct span *span)
{
    collective_need_ours("MPI_Gather or MPI_Gatherv");
    return funnel(own, all, root, span, true);
}

int blocks_scatter(struct blocks all, struct blocks own, int root, struct span *span)
{
    collective_need_ours("MPI_Scatter or MPI_Scatterv");
    return funnel(own, all, root, span, false);
}

/* A type for the blocks of a part, or with nullptr of every rank. */
static MPI_Datatype type_of_part(struct blocks all, const struct span *span,
                                 const struct part *part)
{
    int count = part ? part->count : span->size;
    int *counts = must_allocate((size_t)count, sizeof(*counts));
    MPI_Aint *places = must_allocate((size_t)count, sizeof(*places));
    MPI_Datatype type;

    for (int i = 0; i < count; i++) {
        const struct blocks block = block_at(all, part ? part->members[i] : i);

        counts[i] = block.count;
        places[i] = (const char *)block.buffer - (const char *)all.buffer;
    }
    PMPI_Type_create_hindexed(count, counts, places, all.type, &type);
    PMPI_Type_commit(&type);
    free(counts);
    free(places);
    return type;
}

/* A part's blocks as one. If they lie end to end it needs no type of its own, and so no packing. */
static struct blocks join(struct blocks all, const struct span *span, const struct part *part)
{
    struct blocks run = block_at(all, part->members[0]);
    MPI_Aint extent = type_extent(all.type);

    for (int i = 1; i < part->count; i++) {
        const struct blocks next = block_at(all, part->members[i]);

        if (next.buffer != (const char *)run.buffer + run.count * extent ||
            ckd_add(&run.count, run.count, next.count))
            return (struct blocks){all.buffer, 1, .type = type_of_part(all, span, part)};
    }
    return run;
}

/* Between the masters. */
static void swap_parts(struct batch *batch, struct blocks all)
{
    const struct span *span = batch->span;
    struct blocks joined[IMPI_CLIENTS_MAX];
    int count = span->part_count;
    ptrdiff_t own = span->own - span->parts;

    for (int i = 0; i < count; i++)
        joined[i] = join(all, span, &span->parts[i]);
    for (int i = 0; i < count; i++) {
        if (i == own)
            continue;
        move(batch, MODE_RECEIVE, joined[i], span->parts[i].members[0]);
        move(batch, MODE_STANDARD, joined[own], span->parts[i].members[0]);
    }
    batch_wait(batch);
    for (int i = 0; i < count; i++) {
        if (joined[i].type != all.type)
            PMPI_Type_free(&joined[i].type);
    }
}

int blocks_allgather(struct blocks own, struct blocks all, struct span *span)
{
    struct batch batch = {span, .tag = TAG_ALLGATHER};
    const struct part *ours = span->own;
    int master = ours->members[0];
    bool is_master = span->rank == master;

    collective_need_ours("MPI_Allgather or MPI_Allgatherv");
    for (int i = own.buffer == MPI_IN_PLACE; i < ours->count && is_master; i++)
        move(&batch, MODE_RECEIVE, block_at(all, ours->members[i]), ours->members[i]);
    if (own.buffer != MPI_IN_PLACE || !is_master)
        move(&batch, MODE_STANDARD, own.buffer == MPI_IN_PLACE ? block_at(all, span->rank) : own,
             master);
    batch_wait(&batch);
    if (is_master)
        swap_parts(&batch, all);
    if (ours->count > 1) {
        /* One element at every rank, however each lays its blocks out: Open MPI cuts by count. */
        MPI_Datatype whole = type_of_part(all, span, nullptr);

        batch_await_native(
            &batch, PMPI_Ibcast((void *)all.buffer, 1, whole, 0, span->inner, &batch.native));
        PMPI_Type_free(&whole);
    }
    return batch.error;
}

static int alltoall(struct blocks out, struct blocks in, struct span *span)
{
    struct batch batch = {span, .tag = TAG_ALLTOALL};
    bool is_in_place = out.buffer == MPI_IN_PLACE;
    void **copies = must_allocate((size_t)span->size, sizeof(*copies));

    collective_need_ours("MPI_Alltoall, MPI_Alltoallv or MPI_Alltoallw");
    for (int step = is_in_place; step < span->size; step++) {
        int peer = (span->rank + step) % span->size;
        struct blocks block = block_at(is_in_place ? in : out, peer);

        if (is_in_place)
            block = (struct blocks){copies[peer] = type_pack(block.buffer, block.count, block.type),
                                    (int)type_bytes(block.count, block.type), .type = MPI_PACKED};
        move(&batch, MODE_RECEIVE, block_at(in, peer), peer);
        move(&batch, MODE_STANDARD, block, peer);
    }
    batch_wait(&batch);
    for (int peer = 0; peer < span->size; peer++)
        free(copies[peer]);
    free(copies);
    return batch.error;
}

#define EVEN(buffer, count, datatype)                                                              \
    (struct blocks)                                                                                \
    {                                                                                              \
        buffer, count, .type = (datatype)                                                          \
    }
#define UNEVEN(buffer, counts, places, type)                                                       \
    (struct blocks)                                                                                \
    {                                                                                              \
        buffer, 0, type, counts, places, nullptr                                                   \
    }

OVERRIDE(MPI_Gather)
(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
 MPI_Datatype in_type, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_gather(EVEN(out, out_count, out_type),
                                                  EVEN(in, in_count, in_type), root, span))
                : PMPI_Gather(out, out_count, out_type, in, in_count, in_type, root, comm);
}

OVERRIDE(MPI_Gatherv)
(const void *out, int out_count, MPI_Datatype out_type, void *in, const int counts[],
 const int places[], MPI_Datatype in_type, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_gather(EVEN(out, out_count, out_type),
                                                  UNEVEN(in, counts, places, in_type), root, span))
                : PMPI_Gatherv(out, out_count, out_type, in, counts, places, in_type, root, comm);
}

OVERRIDE(MPI_Scatter)
(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
 MPI_Datatype in_type, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_scatter(EVEN(out, out_count, out_type),
                                                   EVEN(in, in_count, in_type), root, span))
                : PMPI_Scatter(out, out_count, out_type, in, in_count, in_type, root, comm);
}

OVERRIDE(MPI_Scatterv)
(const void *out, const int counts[], const int places[], MPI_Datatype out_type, void *in,
 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_scatter(UNEVEN(out, counts, places, out_type),
                                                   EVEN(in, in_count, in_type), root, span))
                : PMPI_Scatterv(out, counts, places, out_type, in, in_count, in_type, root, comm);
}

OVERRIDE(MPI_Allgather)
(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
 MPI_Datatype in_type, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_allgather(EVEN(out, out_count, out_type),
                                                     EVEN(in, in_count, in_type), span))
                : PMPI_Allgather(out, out_count, out_type, in, in_count, in_type, comm);
}

OVERRIDE(MPI_Allgatherv)
(const void *out, int out_count, MPI_Datatype out_type, void *in, const int counts[],
 const int places[], MPI_Datatype in_type, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, blocks_allgather(EVEN(out, out_count, out_type),
                                                     UNEVEN(in, counts, places, in_type), span))
                : PMPI_Allgatherv(out, out_count, out_type, in, counts, places, in_type, comm);
}

OVERRIDE(MPI_Alltoall)
(const void *out, int out_count, MPI_Datatype out_type, void *in, int in_count,
 MPI_Datatype in_type, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, alltoall(EVEN(out, out_count, out_type),
                                             EVEN(in, in_count, in_type), span))
                : PMPI_Alltoall(out, out_count, out_type, in, in_count, in_type, comm);
}

OVERRIDE(MPI_Alltoallv)
(const void *out, const int out_counts[], const int out_places[], MPI_Datatype out_type, void *in,
 const int in_counts[], const int in_places[], MPI_Datatype in_type, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(span, alltoall(UNEVEN(out, out_counts, out_places, out_type),
                                             UNEVEN(in, in_counts, in_places, in_type), span))
                : PMPI_Alltoallv(out, out_counts, out_places, out_type, in, in_counts, in_places,
                                 in_type, comm);
}

OVERRIDE(MPI_Alltoallw)
(const void *out, const int out_counts[], const int out_places[], const MPI_Datatype out_types[],
 void *in, const int in_counts[], const int in_places[], const MPI_Datatype in_types[],
 MPI_Comm comm)
{
    struct span *span = span_of(comm);

    return span ? layer_raise(
                      span,
                      alltoall((struct blocks){out, 0, MPI_BYTE, out_counts, out_places, out_types},
                               (struct blocks){in, 0, MPI_BYTE, in_counts, in_places, in_types},
                               span))
                : PMPI_Alltoallw(out, out_counts, out_places, out_types, in, in_counts, in_places,
                                 in_types, comm);
}
