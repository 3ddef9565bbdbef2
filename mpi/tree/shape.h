/*
 * The tree's shape. Nodes take positions in the order in which they join, so a node's parent is
 * always there before it, and the positions form a heap. Position 0, the top, hangs from the root
 * agent in srun, which runs no ranks and sees no data of a whole step's collectives.
 */
#ifndef RIGGING_SHAPE_H
#define RIGGING_SHAPE_H

#include <stdint.h>

#define SHAPE_ROOT UINT32_MAX

enum {
    SHAPE_FANOUT_MIN = 2,
    SHAPE_FANOUT_MAX = 256,
    SHAPE_NODES_MAX = 1 << 20,
    SHAPE_RANKS_MAX = 1 << 24,
};

struct shape {
    uint32_t nodes; /* in the whole step */
    uint32_t ranks; /* likewise */
    uint32_t fanout;
    uint32_t position; /* this agent's, or SHAPE_ROOT */
};

uint32_t shape_parent(const struct shape *shape);
uint32_t shape_first_child(const struct shape *shape);
uint32_t shape_child_count(const struct shape *shape);

#endif
