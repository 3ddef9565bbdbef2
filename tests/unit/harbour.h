/*
 * IMPI's relays and their ranks' library in one process, with no loop: the caller says who runs
 * next, and holds the far end of every socket. There is one harbour at a time.
 */
#ifndef RIGGING_HARBOUR_H
#define RIGGING_HARBOUR_H

#include "mpi/impi/client/world.h"
#include "mpi/impi/relay/relay.h"

enum {
    HARBOUR_HOSTS_MAX = 3,
    HARBOUR_PROCS_MAX = 8
};

struct harbour {
    struct atlas *atlas;
    uint32_t relay_count; /* the other hosts are the caller's to play */
    struct relay relays[HARBOUR_HOSTS_MAX];
    int wires[HARBOUR_HOSTS_MAX][HARBOUR_HOSTS_MAX]; /* of a relay, for a host */
    struct world worlds[HARBOUR_PROCS_MAX];
    uint32_t aboard;
    void (*fail)(const char *why); /* a relay has failed the step; it must not return */
};

extern struct harbour harbour;

/* The terms give all but the ranks, which are dealt to the hosts in blocks. */
void harbour_open(const struct atlas *terms, uint32_t relay_count, void (*fail)(const char *why));
void harbour_close(void);

struct identity harbour_identity(uint32_t rank);

/* The relay's record of a world rank. */
struct rank *harbour_rank(uint32_t rank);

/* Calls to the library are now this rank's. */
void harbour_board(uint32_t rank);

/* One pass of a relay's loop. */
void harbour_turn(struct relay *relay);

#endif
