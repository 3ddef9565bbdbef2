/*
 * Which ranks each node runs. Slurm tells a node only its own, so each sends a seat up the tree,
 * and the top sends them all down. Its size grows with the nodes, for any regular distribution.
 */
#ifndef RIGGING_LAYOUT_H
#define RIGGING_LAYOUT_H

#include "common/buffer.h"
#include "common/reader.h"

struct layout_node {
    const char *name;
    uint32_t part;         /* the first rank of its heterogeneous part */
    uint32_t applications; /* in that part: the lines of --multi-prog, or 1 */
    uint32_t universe;     /* how many ranks its job has room for */
    uint32_t rank_count;
    const uint32_t *ranks; /* ascending */

    uint32_t first_application; /* not sent: the number of its part's first */
};

struct layout {
    struct layout_node *nodes; /* in the order of their first ranks */
    uint32_t node_count;
    uint32_t *node_of; /* by rank */
    uint32_t ranks;
    uint32_t applications;
    uint32_t universe;
    uint32_t *rank_lists;
};

void layout_put_seat(struct buffer *seats, const struct layout_node *node);

/* Borrows the names. Returns nullptr unless the seats hold each rank once. */
struct layout *layout_decode(struct reader seats, uint32_t ranks);
void layout_destroy(struct layout *layout); /* accepts nullptr */

/* PMI's "(vector,(0,4,16))". Returns false if it does not fit. */
bool layout_format_mapping(const struct layout *layout, char *out, size_t size);

#endif
