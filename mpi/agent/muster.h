/*
 * Under --fabric=require no rank starts until every node has passed its check. Each node either
 * fails the step or reports to the root agent, which lets them all go when the last has.
 */
#ifndef RIGGING_MUSTER_H
#define RIGGING_MUSTER_H

#include "mpi/tree/tree.h"

struct muster {
    struct tree *tree;
    uint32_t present;
    bool is_pending; /* on a node: its tasks must wait */
    void (*changed)(void *arg);
    void *arg;
};

void muster_open_root(struct muster *muster, struct tree *tree);
void muster_open_node(struct muster *muster, struct tree *tree, void (*changed)(void *arg),
                      void *arg);

/* Once the node is announced. objection is "" if it has none. */
void muster_answer(struct muster *muster, const char *objection);

#endif
