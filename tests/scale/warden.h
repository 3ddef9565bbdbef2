/* What a warden tells its agent, with the texts that task/account.c writes. */
#ifndef RIGGING_SCALE_WARDEN_H
#define RIGGING_SCALE_WARDEN_H

#include "tests/scale/step.h"

void warden_tell_ready(const struct node *node);

/* Every rank has exited with status 0. */
void warden_tell_exits(const struct node *node);

/* The node's first rank has passed its limit on memory. */
void warden_tell_killed(const struct node *node);

#endif
