/*
 * The agent's place in Slurm's cgroups: its memory counts against the job, but Slurm's signals to
 * the step pass it by. Where Slurm uses no cgroups, these do nothing.
 */
#ifndef RIGGING_BERTH_H
#define RIGGING_BERTH_H

#include <sys/types.h>

/* Call it once slurmstepd has joined the step's cgroups. */
void berth_take(pid_t agent);

/* Remove what berth_take made, once the agent has exited or left the job. */
void berth_give_up(void);

/* Move it and its helpers out: Slurm is about to remove the step's cgroups, and it may stay on. */
void berth_vacate(pid_t agent);

#endif
