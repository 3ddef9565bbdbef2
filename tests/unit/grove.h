/* A step's whole tree in one process. Links deliver in order, but take turns at random. */
#ifndef RIGGING_GROVE_H
#define RIGGING_GROVE_H

#include "mpi/tree/tree.h"

#include <sys/queue.h>

struct grove_node {
    struct grove *grove;
    struct tree *tree;
    bool ended;
    STAILQ_HEAD(, letter) inbox;
};

struct grove {
    struct shape shape;
    struct grove_node *nodes; /* by position, then the root */
    uint32_t letters;
    uint32_t random;
    struct failure failure; /* the root's first; its exit code is 0 if there is none */
};

/* Ranks are dealt to the nodes in turn, and the node at position 3 is called n3. */
struct grove *grove_create(const struct shape *shape, uint32_t seed);
/* Or as node_of says, by rank. Each node must have one. */
struct grove *grove_create_dealt(const struct shape *shape, uint32_t seed, const uint32_t *node_of);
void grove_destroy(struct grove *grove);

uint32_t grove_random(struct grove *grove, uint32_t limit);

/* Deliver some messages, or all until none is left. */
void grove_stir(struct grove *grove);
void grove_settle(struct grove *grove);

#endif
