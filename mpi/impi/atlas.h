/*
 * An IMPI world: its clients, hosts and processes, and what they have agreed. It is one block with
 * no pointers, so that a node's ranks can share it.
 */
#ifndef RIGGING_IMPI_ATLAS_H
#define RIGGING_IMPI_ATLAS_H

#include "mpi/impi/packet.h"
#include "mpi/impi/terms.h"

#include <netinet/in.h>

enum {
    ATLAS_HOSTS_MAX = 16384,
    ATLAS_PROCS_MAX = 1 << 20,
    ATLAS_SECRET = 16
};

struct atlas_client {
    uint32_t is_ours;
    uint8_t secret[ATLAS_SECRET]; /* if it is: what its hosts say to be let in */
};

struct atlas_host {
    struct in6_addr address;
    uint32_t port;
    uint32_t client;
    uint32_t first; /* its processes' world ranks */
    uint32_t count;
};

struct atlas_proc {
    struct identity identity;
    uint32_t host;
    uint32_t sorted; /* the world rank of the process that is at this place by identity */
};

struct atlas {
    uint32_t client; /* this step's */
    uint32_t client_count;
    uint32_t host_count;
    uint32_t proc_count;
    uint32_t packet; /* the most bytes of payload */
    uint32_t tag_limit;
    uint32_t ackmark;
    uint32_t hiwater;
    uint32_t is_all_ours;
    uint32_t memory_kb; /* for each of this step's relays */
    struct atlas_client clients[IMPI_CLIENTS_MAX];
    struct atlas_host hosts[]; /* then the processes */
};

static inline size_t atlas_size(uint32_t host_count, uint32_t proc_count)
{
    return sizeof(struct atlas) + host_count * sizeof(struct atlas_host) +
           proc_count * sizeof(struct atlas_proc);
}

static inline struct atlas_proc *atlas_procs(const struct atlas *atlas)
{
    return (struct atlas_proc *)(atlas->hosts + atlas->host_count);
}

/* The pid of a process of ours is no real one, but has its client and its rank in its step. */
enum {
    ATLAS_PID_OURS = 1 << 30,
    ATLAS_PID_CLIENT_SHIFT = 24
};

static inline uint32_t atlas_slurm_rank(const struct identity *identity)
{
    return (uint32_t)(identity->bytes[21] << 16 | identity->bytes[22] << 8 | identity->bytes[23]);
}

/* Fill in each host's first, and each process's host and sorted. Then check it as below. */
int atlas_complete(struct atlas *atlas, struct error *err);

/* Is a block of this size one whose every index is in range? */
bool atlas_is_sound(const struct atlas *atlas, size_t size);

/* Its world rank, or -1. */
int atlas_find(const struct atlas *atlas, const struct identity *identity);

struct atlas_label {
    char text[128];
};

/* "client 1 (host 2 at 10.0.0.3)". */
struct atlas_label atlas_label(const struct atlas *atlas, uint32_t host);

/* A host's address as net.h takes it. */
void atlas_format_address(const struct in6_addr *address, char *out, size_t size);

#endif
