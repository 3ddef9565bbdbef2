/*
 * A rank's limits. The kernel enforces those on memory and processes, and this explains what it
 * did. Those on time are checked here, each at the earliest moment at which it could be reached.
 */
#ifndef RIGGING_BOUNDS_H
#define RIGGING_BOUNDS_H

#include "task/warden.h"

/* Give a new rank the step's limits. */
int bounds_start(struct rank *rank, struct error *err);

/* Take the last readings of a rank, and look once more for a limit that it has passed. */
void bounds_stop(struct rank *rank);

/* A rank that is already past a new limit has reached it. After a failure, nothing has changed. */
int bounds_change(struct rank *rank, struct limits limits, struct error *err);

/* Bring the rank's clocks up to date, and check them. */
void bounds_review(struct rank *rank);

/* Read the rank's memory. Unless it is urgent, a reading soon after the last is left out. */
void bounds_sample(struct rank *rank, bool is_urgent);

/* What the kernel has found. */
void bounds_reach(struct rank *rank, enum limit limit, const struct process *culprit);
void bounds_oom(struct rank *rank, const struct process *victim);

/* Look for what the kernel's records would have said, had they not been dropped. */
void bounds_recheck(struct rank *rank);

#endif
