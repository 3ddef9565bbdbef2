#include "spank/compat.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_ID(job) ((slurm_step_id_t){.job_id = (job), .step_id = NO_VAL, .step_het_comp = NO_VAL})
#else
#define JOB_ID(job) (job)
#endif

int compat_load_job(uint32_t job, job_info_msg_t **found)
{
    return slurm_load_job(found, JOB_ID(job), SHOW_ALL);
}

int compat_load_steps(uint32_t job, job_step_info_response_msg_t **found)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};

    return slurm_get_job_steps(&id, found, SHOW_ALL);
#else
    return slurm_get_job_steps(0, job, NO_VAL, found, SHOW_ALL);
#endif
}

int compat_load_allocation(uint32_t job, resource_allocation_response_msg_t **found)
{
    return slurm_allocation_lookup(JOB_ID(job), found);
}

void compat_free_conf(slurm_conf_t *conf)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_free_conf(conf);
#else
    slurm_free_ctl_conf(conf);
#endif
}

int compat_set_admin_comment(uint32_t job, const char *comment)
{
    job_desc_msg_t update;

    slurm_init_job_desc_msg(&update);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    update.step_id.job_id = job;
#else
    update.job_id = job;
#endif
    update.admin_comment = (char *)comment;
    return slurm_update_job(&update);
}

int compat_expand_hosts(const char *list, int (*visit)(void *arg, const char *name), void *arg)
{
    /* hostlist_t is this pointer in older releases, and the structure in newer ones. */
    struct hostlist *hosts = slurm_hostlist_create(list);
    int result = hosts ? 0 : -1;

    for (char *name = nullptr; result == 0 && (name = slurm_hostlist_shift(hosts)); free(name))
        result = visit(arg, name);
    if (hosts)
        slurm_hostlist_destroy(hosts);
    return result;
}

/* Only a signal to the first part of a heterogeneous job reaches all of them. */
static uint32_t leader_of(uint32_t job)
{
    job_info_msg_t *found = nullptr;

    if (compat_load_job(job, &found) != SLURM_SUCCESS)
        return job;
    if (found->record_count > 0 && found->job_array[0].het_job_id != 0)
        job = found->job_array[0].het_job_id;
    slurm_free_job_info_msg(found);
    return job;
}

void compat_kill_step(uint32_t job, uint32_t step)
{
    job = leader_of(job);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = step, .step_het_comp = NO_VAL};

    slurm_kill_job_step(&id, SIGKILL, 0);
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
    slurm_kill_job_step(job, step, SIGKILL, 0);
#else
    slurm_kill_job_step(job, step, SIGKILL);
#endif
}

/* Newer releases fork a task with their lock on credentials held, and lift it only for SPANK. */
void compat_free_task_to_call(void)
{
    void (*unlock)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "auth_setuid_unlock");

    if (unlock)
        unlock();
}

bool compat_srun_awaits_exit_hook(void)
{
    return SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0);
}

bool compat_job_is_over(uint32_t job)
{
    int state = slurm_job_node_ready(JOB_ID(job));

    return state == READY_JOB_FATAL || (state >= 0 && !(state & READY_JOB_STATE));
}
