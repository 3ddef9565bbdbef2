/*
 * The ranks' processes, kept from the kernel's records.
 *
 * A new process still has its parent's name, so its start is told when it runs a program, or
 * otherwise shows that it is not about to. The event bears the time of the fork.
 */
#ifndef RIGGING_CENSUS_H
#define RIGGING_CENSUS_H

#include "task/warden.h"

/* For tracer_create, with the census as the argument. */
extern const struct tracer_ops census_ops;

struct census *census_create(struct warden *warden);

void census_add_task(struct census *census, struct rank *rank);
void census_forget(struct census *census, const struct rank *rank);

/* nullptr if it is not a rank's, or has exited. */
const struct process *census_find(const struct census *census, pid_t pid);

/* Fill in the command of a process that is to be killed. False if that was done before. */
bool census_condemn(struct census *census, struct process *process);

#endif
