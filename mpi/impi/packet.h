/* IMPI's packets between hosts: a header of 128 bytes, big-endian, then perhaps a payload. */
#ifndef RIGGING_IMPI_PACKET_H
#define RIGGING_IMPI_PACKET_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum packet_type {
    PACKET_DATA,
    PACKET_DATASYNC,
    PACKET_PROTOACK,
    PACKET_SYNCACK,
    PACKET_CANCEL,
    PACKET_CANCELYES,
    PACKET_CANCELNO,
    PACKET_FINI,
    PACKET_TYPES
};

enum {
    PACKET_HEADER = 128,
    PACKET_WEIGHT_BYTES = 1024
};

/* A process: an address, then a pid. Both are opaque. */
struct identity {
    uint8_t bytes[24];
};

/* As on the wire. Buffers are not aligned, so copy it in and out. */
struct packet {
    uint32_t type;
    uint32_t length;
    struct identity source;
    struct identity destination;
    uint64_t send_id;
    uint64_t receive_id;
    uint64_t message_length;
    uint32_t source_rank; /* within the communicator */
    uint32_t tag;
    uint64_t context;
    uint32_t sender; /* optional on the wire, and sent as 0; see duct.h */
    uint8_t unused[28];
};

static_assert(sizeof(struct packet) == PACKET_HEADER, "it has no padding");

/* LAM's other packets claim a length, but have no payload. */
static inline uint32_t packet_payload(const struct packet *packet)
{
    return be32toh(packet->type) <= PACKET_DATASYNC ? be32toh(packet->length) : 0;
}

/* The whole size of the packet that begins here. */
static inline size_t packet_size(const uint8_t *bytes)
{
    struct packet start;

    memcpy(&start, bytes, 2 * sizeof(uint32_t));
    return PACKET_HEADER + (size_t)packet_payload(&start);
}

/*
 * What a packet takes of its pair's window. IMPI counts packets, so a window that suits small
 * ones would hold megabytes of large ones; in a world of our own relays, kilobytes count too.
 */
static inline uint32_t packet_weight(uint32_t payload, bool is_weighted)
{
    return 1 + (is_weighted ? payload / PACKET_WEIGHT_BYTES : 0);
}

#endif
