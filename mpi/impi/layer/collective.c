/*
 * Barrier and broadcast, and what all collectives share. Each client's part acts natively, and only
 * its leader talks to the others, in the patterns and with the tags that LAM uses. The native steps
 * do not block, so that transfers keep moving.
 */
#include "mpi/impi/layer/layer.h"

enum {
    TAG_BARRIER = 110,
    TAG_BCAST = 120,
    LINEAR_MAX = 4 /* past this many clients, LAM turns to trees that do not work */
};

void collective_need_ours(const char *call)
{
    if (!world.atlas->is_all_ours)
        layer_fail("called %s, which does not work with a client of another IMPI implementation",
                   call);
}

void collective_need_few(const char *call)
{
    if (world.atlas->client_count > LINEAR_MAX)
        collective_need_ours(call);
}

int collective_leader(const struct span *span, const struct part *part, int root)
{
    return span_part_of(span, root) == part ? root : part->members[0];
}

/* The root with each other leader. */
static void fan(struct batch *batch, bool is_outward, void *buffer, int count, MPI_Datatype type,
                int root)
{
    const struct span *span = batch->span;

    for (const struct part *part = span->parts; part < span->parts + span->part_count; part++) {
        int leader = collective_leader(span, part, root);

        if (leader != root && (span->rank == root || span->rank == leader))
            batch_add(batch, (span->rank == root) == is_outward ? MODE_STANDARD : MODE_RECEIVE,
                      buffer, count, type, span->rank == root ? leader : root);
    }
}

OVERRIDE(MPI_Barrier)(MPI_Comm comm)
{
    struct batch batch = {span_of(comm), .tag = TAG_BARRIER};
    char token[2] = {}; /* with no data, an MPI need not wait */

    if (!batch.span)
        return PMPI_Barrier(comm);
    collective_need_few("MPI_Barrier");
    if (batch.span->own->count > 1)
        batch_await_native(&batch, PMPI_Ireduce(&token[0], &token[1], 1, MPI_BYTE, MPI_BOR, 0,
                                                batch.span->inner, &batch.native));
    fan(&batch, false, nullptr, 0, MPI_BYTE, 0);
    /* With one other leader, the root has no news to wait for, and their messages can cross. */
    if (batch.span->part_count > 2 || !world.atlas->is_all_ours)
        batch_wait(&batch);
    fan(&batch, true, nullptr, 0, MPI_BYTE, 0);
    batch_wait(&batch);
    if (batch.span->own->count > 1)
        batch_await_native(&batch,
                           PMPI_Ibcast(token, 1, MPI_BYTE, 0, batch.span->inner, &batch.native));
    return layer_raise(batch.span, batch.error);
}

int collective_bcast(void *buffer, int count, MPI_Datatype type, int root, struct span *span)
{
    struct batch batch = {span, .tag = TAG_BCAST};

    collective_need_few("MPI_Bcast");
    /* LAM would return success, with wrong data. */
    if (type_bytes(count, type) > world.atlas->packet)
        collective_need_ours("MPI_Bcast or MPI_Allreduce for more than one packet");
    fan(&batch, true, buffer, count, type, root);
    if (span->rank != root)
        batch_wait(&batch);
    if (span->own->count > 1)
        batch_await_native(
            &batch, PMPI_Ibcast(buffer, count, type,
                                span_inner_of(span, collective_leader(span, span->own, root)),
                                span->inner, &batch.native));
    return batch_wait(&batch);
}

OVERRIDE(MPI_Bcast)(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    struct span *span = span_of(comm);

    if (!span)
        return PMPI_Bcast(buffer, count, type, root, comm);
    return layer_raise(span, span_has(span, root)
                                 ? collective_bcast(buffer, count, type, root, span)
                                 : MPI_ERR_ROOT);
}
