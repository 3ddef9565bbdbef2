/* The calls to slurmctld, whose forms differ between Slurm's releases. */
#ifndef RIGGING_COMPAT_H
#define RIGGING_COMPAT_H

#include <stdbool.h>
#include <stdint.h>

/* Kill every task of the step, in all its heterogeneous parts. */
void compat_kill_step(uint32_t job, uint32_t step);

/* False while the job runs or is suspended, and also if slurmctld cannot be reached. */
bool compat_job_is_over(uint32_t job);

#endif
