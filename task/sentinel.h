/*
 * Under cgroup version 2, Slurm may keep all of a step's tasks in one cgroup, and signal only what
 * is in that. Ranks with cgroups of their own are then out of its sight. The sentinel stays in
 * sight, as a child of slurmstepd, and passes each signal to the warden as one byte. Its death
 * stands for SIGKILL.
 */
#ifndef RIGGING_SENTINEL_H
#define RIGGING_SENTINEL_H

/* Returns when the warden, on standard input, is gone. */
int sentinel_run(void);

#endif
