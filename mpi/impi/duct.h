/*
 * The memory between a rank and its relay. Both directions hold packets as they are on the wire.
 *
 * Outward is a ring, mapped twice so that no packet wraps; the relay sends straight from it. The
 * rank keeps each pair's queue and window, and so writes only what may go at once.
 *
 * Inward is a chain of chunks, so that the relay can always take a packet in, and can read a large
 * one into a chunk of its own while others pass it. A record of type DUCT_JUMP leads to the next
 * chunk. The relay sets each packet's sender to a world rank, or for FINI to a host.
 *
 * Acknowledgements do not queue: the relay adds them to a counter for each destination.
 *
 * A rank connects to the socket that DUCT_VARIABLE names and sends a duct_hello. It gets a
 * duct_welcome, with the descriptors below unless it is refused. Anything that it sends later is
 * text: how another process has broken the protocol.
 */
#ifndef RIGGING_IMPI_DUCT_H
#define RIGGING_IMPI_DUCT_H

#include "mpi/impi/packet.h"

#include <stdatomic.h>
#include <stddef.h>

#define DUCT_VARIABLE "RIGGING_IMPI" /* LOCAL-RANK:NAME */

enum {
    DUCT_VERSION = 1,
    DUCT_JUMP = PACKET_TYPES, /* with the chunk's number for its length */
    DUCT_JUMP_SIZE = 8,
    DUCT_PACKET_MIN = 4096,
    DUCT_SPIN_US = 100, /* how long either side looks for work before it sleeps */

    /* The relay's bound is divided by these. The first three are its memory, with slack. */
    DUCT_RINGS_PART = 8,
    DUCT_UNSENT_PART = 8,
    DUCT_WARM_PART = 4,
    DUCT_UNREAD_PART = 8, /* acknowledged, but not yet taken by the ranks */
    DUCT_WINDOWS_PART = 4
};

enum {
    DUCT_FD_MEMORY,
    DUCT_FD_ATLAS,
    DUCT_FD_BELL, /* an eventfd that wakes the relay */
    DUCT_FDS
};

/* What a rank that sleeps is to be woken for. */
enum duct_sleep {
    DUCT_AWAKE,
    DUCT_FOR_PACKETS,
    DUCT_FOR_ROOM /* in the ring or a window, or packets */
};

struct duct_shape {
    uint32_t procs;
    uint32_t ring_size;
    uint32_t chunk_size;
    uint32_t chunk_count;
};

struct duct_hello {
    uint32_t version;
    uint32_t local;
};

struct duct_welcome {
    struct duct_shape shape;
    uint32_t rank;
    char refusal[128];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer */
struct duct_board {
    alignas(64) _Atomic uint64_t written; /* bytes of the ring */
    alignas(64) _Atomic uint64_t taken;
    alignas(64) _Atomic uint64_t published;  /* records, jumps among them */
    alignas(64) _Atomic uint32_t jumps_made; /* by the rank, each of which frees a chunk */
    alignas(64) _Atomic uint32_t rank_sleep; /* a futex */
    _Atomic uint32_t relay_sleeps;
    _Atomic uint32_t relay_awaits_jump;
    _Atomic uint32_t is_over; /* FINI has gone both ways */
    alignas(64) _Atomic uint32_t acked[];
};

struct duct {
    struct duct_shape shape;
    struct duct_board *board;
    uint8_t *ring;
    uint8_t *chunks;
};

/* The largest payload for which a ring holds two packets. */
static inline uint32_t duct_packet_max(uint64_t memory, uint32_t local_count)
{
    uint64_t bytes = memory / DUCT_RINGS_PART / 2 / local_count;

    return bytes < INT32_MAX ? (uint32_t)bytes : INT32_MAX;
}

size_t duct_round_to_pages(size_t size);
size_t duct_file_size(const struct duct_shape *shape);

/* Returns -1 with errno. */
int duct_map(struct duct *duct, const struct duct_shape *shape, int fd);
void duct_unmap(struct duct *duct);

static inline uint8_t *duct_chunk(const struct duct *duct, uint32_t chunk)
{
    return duct->chunks + (size_t)chunk * duct->shape.chunk_size;
}

#endif
