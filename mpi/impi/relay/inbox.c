/*
 * A rank's chain of chunks. Only the first few stay in the relay's memory. The others are for a
 * rank that has many senders' windows waiting: they are unmapped once filled, so that they are the
 * rank's alone, and given back to the kernel once read.
 */
#include "common/must.h"
#include "mpi/impi/relay/relay.h"

#include <sys/mman.h>

void inbox_prepare(struct rank *rank)
{
    rank->links = must_allocate(rank->duct.shape.chunk_count, sizeof(*rank->links));
    rank->minted = 1;
}

static void advise(const struct rank *rank, uint32_t chunk, int advice)
{
    madvise(duct_chunk(&rank->duct, chunk), rank->duct.shape.chunk_size, advice);
}

/* Warm chunks are used again first, and the others last. */
static void reclaim(const struct relay *relay, struct rank *rank)
{
    uint32_t made = atomic_load_explicit(&rank->duct.board->jumps_made, memory_order_acquire);

    for (; rank->reclaimed != made && rank->reclaimed != rank->jumps; rank->reclaimed++) {
        uint32_t chunk = rank->oldest;
        struct spares *spares = &rank->spares[chunk >= relay->warm_limit];

        rank->oldest = rank->links[chunk];
        if (chunk >= relay->warm_limit)
            advise(rank, chunk, MADV_REMOVE);
        rank->links[chunk] = spares->first;
        spares->first = chunk;
        spares->count++;
    }
}

uint32_t inbox_take_chunk(const struct relay *relay, struct rank *rank)
{
    reclaim(relay, rank);

    struct spares *spares = &rank->spares[rank->spares[0].count == 0];
    uint32_t chunk = spares->first;

    if (spares->count > 0) {
        spares->first = rank->links[chunk];
        spares->count--;
        return chunk;
    }
    if (rank->minted == rank->duct.shape.chunk_count)
        relay_fail(DISPATCH_CAUSE, rank->local,
                   "has left %zu MB of messages unread. Have it receive sooner",
                   duct_file_size(&rank->duct.shape) >> 20);
    return rank->minted++;
}

static void jump(const struct relay *relay, struct rank *rank, uint32_t chunk)
{
    const uint32_t record[] = {htobe32(DUCT_JUMP), htobe32(chunk)};

    memcpy(duct_chunk(&rank->duct, rank->newest) + rank->fill, record, sizeof(record));
    if (rank->newest >= relay->warm_limit)
        advise(rank, rank->newest, MADV_DONTNEED);
    rank->links[rank->newest] = chunk;
    rank->newest = chunk;
    rank->fill = 0;
    rank->jumps++;
    rank->published++;
}

/* ranks_wake lets the rank see it. */
static void append(struct rank *rank, const struct packet *packet)
{
    memcpy(duct_chunk(&rank->duct, rank->newest) + rank->fill, packet, sizeof(*packet));
    rank->fill += PACKET_HEADER + packet_payload(packet);
    rank->published++;
    rank->news = DUCT_FOR_PACKETS;
}

void inbox_put(const struct relay *relay, struct rank *rank, const struct packet *packet,
               const uint8_t *payload)
{
    uint32_t length = packet_payload(packet);

    if (rank->fill + PACKET_HEADER + length + DUCT_JUMP_SIZE > rank->duct.shape.chunk_size)
        jump(relay, rank, inbox_take_chunk(relay, rank));
    if (length > 0)
        memcpy(duct_chunk(&rank->duct, rank->newest) + rank->fill + PACKET_HEADER, payload, length);
    append(rank, packet);
}

void inbox_put_chunk(const struct relay *relay, struct rank *rank, const struct packet *packet,
                     uint32_t chunk)
{
    jump(relay, rank, chunk);
    append(rank, packet);
}

bool inbox_lags(const struct relay *relay, struct rank *rank)
{
    if (rank->jumps - rank->reclaimed >= relay->unread_limit)
        reclaim(relay, rank);
    return rank->jumps - rank->reclaimed >= relay->unread_limit;
}
