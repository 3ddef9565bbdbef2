/*
 * The agent's place in Slurm's cgroups. It is born in slurmstepd's, and makes the same moves that
 * slurmstepd makes. Where Slurm uses no cgroups, these do nothing.
 */
#ifndef RIGGING_CGROUP_H
#define RIGGING_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

/* Count its memory against the step. Version 1 needs this, as slurmstepd joins after it starts. */
void cgroup_charge_to_step(pid_t pid);

/*
 * Move it out of the job's cgroups, to where slurmstepd goes before it removes them. Returns false
 * if it is still there: the kernel silently leaves a process that has begun to exit.
 */
bool cgroup_release_from_step(pid_t pid);

#endif
