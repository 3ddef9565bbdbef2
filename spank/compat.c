#include "spank/compat.h"

#include <signal.h>
#include <slurm/slurm.h>

void compat_kill_step(uint32_t job, uint32_t step)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = step, .step_het_comp = NO_VAL};

    slurm_kill_job_step(&id, SIGKILL, 0);
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
    slurm_kill_job_step(job, step, SIGKILL, 0);
#else
    slurm_kill_job_step(job, step, SIGKILL);
#endif
}

bool compat_job_is_over(uint32_t job)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};
    int state = slurm_job_node_ready(id);
#else
    int state = slurm_job_node_ready(job);
#endif

    return state == READY_JOB_FATAL || (state >= 0 && !(state & READY_JOB_STATE));
}
