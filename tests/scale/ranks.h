/* The ranks' side of pmgr, PMI-2 and PMIx's meetings. A reply is checked, then counted in step. */
#ifndef RIGGING_SCALE_RANKS_H
#define RIGGING_SCALE_RANKS_H

#include "tests/scale/step.h"

/* A node that is not whole has no PMI server, and enters the fence with the same bytes itself. */
void ranks_create(struct node *node, bool is_whole);
void ranks_launch(struct node *node, uint32_t local);

/* A rank gives its own number, as often as the call's size allows. */
void ranks_call(struct node *node, uint32_t local, const struct pattern_call *call);

/* Init, put and fence; then each rank of a whole node gets the mapping and a far rank's value. */
void ranks_exchange(struct node *node);

/* The ranks of so many nodes meet, which gives one reply on each. */
void ranks_meet(struct node *node, uint32_t nodes);

/* They close pmgr and PMI. */
void ranks_finish(struct node *node);

#endif
