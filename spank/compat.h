/* What differs between Slurm's releases: mostly the forms of the calls to slurmctld. */
#ifndef RIGGING_COMPAT_H
#define RIGGING_COMPAT_H

#include <slurm/slurm.h>
#include <stdint.h>

/* As slurm_load_job: a record for each task of an array, or part of a heterogeneous job. */
int compat_load_job(uint32_t job, job_info_msg_t **found);

/* As slurm_get_job_steps, for every step of the job. */
int compat_load_steps(uint32_t job, job_step_info_response_msg_t **found);

/* As slurm_allocation_lookup. */
int compat_load_allocation(uint32_t job, resource_allocation_response_msg_t **found);

/* Free what slurm_load_ctl_conf gave. */
void compat_free_conf(slurm_conf_t *conf);

/* As slurm_update_job, for that one field. */
int compat_set_admin_comment(uint32_t job, const char *comment);

/* Visit each name of a list such as "n[1-4]". Returns -1 if it is not one, or a visit does. */
int compat_expand_hosts(const char *list, int (*visit)(void *arg, const char *name), void *arg);

/* Kill every task of the step, in all its heterogeneous parts. */
void compat_kill_step(uint32_t job, uint32_t step);

/* In a task that will exit without its program: let it call slurmctld from the MPI type's hook. */
void compat_free_task_to_call(void);

/* Does srun hear of a node's last tasks only once slurmstepd's SPANK exit hook has returned? */
bool compat_srun_awaits_exit_hook(void);

/* False while the job runs or is suspended, and also if slurmctld cannot be reached. */
bool compat_job_is_over(uint32_t job);

#endif
