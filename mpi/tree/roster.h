/* Which node runs each rank of a subtree, and through which child it is reached. */
#ifndef RIGGING_ROSTER_H
#define RIGGING_ROSTER_H

#include <stdint.h>

struct roster_node {
    const char *name;
    int via;       /* the link towards it, or TREE_SELF */
    uint32_t hops; /* how far below it is */
    uint32_t rank_count;
    const uint32_t *ranks;
};

struct roster_seat {
    uint32_t rank;
    uint32_t node;  /* an index for roster_node() */
    uint32_t local; /* the rank's index on its node */
};

struct roster *roster_create(void);
void roster_destroy(struct roster *roster);

/* Copies the name and the ranks. Pointers from earlier look-ups become invalid. */
void roster_add(struct roster *roster, const struct roster_node *node);

uint32_t roster_node_count(const struct roster *roster);
uint32_t roster_rank_count(const struct roster *roster);
const struct roster_node *roster_node(const struct roster *roster, uint32_t index);

/* nullptr if the rank is not in the subtree, or not yet known. Lasts until the next look-up. */
const struct roster_seat *roster_find(struct roster *roster, uint32_t rank);

/* For messages: "rank 5 on n2", or "ranks 4,6-7 on n2". */
struct roster_label {
    char text[320];
};

struct roster_label roster_label(struct roster *roster, uint32_t rank);
struct roster_label roster_label_ranks(const char *node, const uint32_t *ranks, uint32_t count);

#endif
