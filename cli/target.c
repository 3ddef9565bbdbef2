#include "cli/target.h"

#include "common/bulletin.h"
#include "common/must.h"
#include "common/text.h"
#include "spank/compat.h"

#include <errno.h>
#include <netdb.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int take_number(const char **text, uint32_t *value)
{
    size_t length = strcspn(*text, "_+.:");
    char digits[32];

    if (length >= sizeof(digits))
        return -1;
    snprintf(digits, sizeof(digits), "%.*s", (int)length, *text);
    *text += length;
    return text_parse_number(digits, 0, SLURM_MAX_NORMAL_STEP_ID, value);
}

int target_parse(const char *text, struct target *target)
{
    uint32_t highest = 0;

    *target = (struct target){.ranks = ""};
    if (take_number(&text, &target->job) < 0 || target->job == 0)
        return -1;
    if (*text == '_' || *text == '+') {
        target->joint = *text++;
        if (take_number(&text, &target->part) < 0)
            return -1;
    }
    if (*text == '.') {
        text++;
        target->has_step = true;
        if (take_number(&text, &target->step) < 0)
            return -1;
    }
    if (*text != ':')
        return *text ? -1 : 0;
    target->ranks = text + 1;
    return strlen(text) < ORDER_RANKS_TEXT_MAX ? text_check_ranks(target->ranks, &highest) : -1;
}

/* An array's id is also its last task's. Alone it means that task, so that $SLURM_JOB_ID is safe.
 */
static bool is_named(const struct target *target, const job_info_t *job)
{
    if (target->joint == '_')
        return job->array_job_id == target->job && job->array_task_id == target->part;
    if (target->joint == '+')
        return job->het_job_id == target->job && job->het_job_offset == target->part;
    return job->job_id == target->job || job->het_job_id == target->job;
}

/* A heterogeneous step has a record for each part. */
static bool is_listed(const struct target_steps *steps, const job_step_info_t *step)
{
    for (const struct target_step *it = steps->all; it < steps->all + steps->count; it++) {
        if (it->step == step->step_id.step_id && it->srun_pid == step->srun_pid &&
            strcmp(it->srun_host, step->srun_host) == 0)
            return true;
    }
    return false;
}

static int add_steps(const struct target *target, uint32_t job, struct target_steps *steps)
{
    job_step_info_response_msg_t *found = nullptr;

    if (compat_load_steps(job, &found) != SLURM_SUCCESS)
        return -1;
    steps->all = must_have(
        reallocarray(steps->all, steps->count + found->job_step_count + 1, sizeof(*steps->all)));
    for (uint32_t i = 0; i < found->job_step_count; i++) {
        const job_step_info_t *step = &found->job_steps[i];
        struct target_step *next = &steps->all[steps->count];

        if (step->step_id.job_id != job || step->step_id.step_id > SLURM_MAX_NORMAL_STEP_ID ||
            (target->has_step && step->step_id.step_id != target->step) || !step->srun_host ||
            is_listed(steps, step))
            continue;
        *next = (struct target_step){job, step->step_id.step_id, "", step->srun_pid};
        snprintf(next->srun_host, sizeof(next->srun_host), "%s", step->srun_host);
        steps->count++;
    }
    slurm_free_job_step_info_response_msg(found);
    return 0;
}

static int add_job(const struct target *target, const job_info_t *job, struct target_steps *steps,
                   struct error *err)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;

    if (geteuid() != 0 && geteuid() != job->user_id)
        return error_set(
            err,
            "job %u belongs to another user; only its owner and root may look at it or act on it",
            job->job_id);
    if (state == JOB_SUSPENDED && job->batch_flag)
        return error_set(
            err, "Slurm has suspended job %u, and its srun with it; try again once it is resumed",
            job->job_id);
    steps->uid = job->user_id;
    steps->gid = job->group_id;
    steps->is_pending = state == JOB_PENDING;
    if ((state == JOB_RUNNING || state == JOB_SUSPENDED || job->job_state & JOB_COMPLETING) &&
        add_steps(target, job->job_id, steps) < 0)
        return error_set(err, "cannot list the steps of job %u: %s", job->job_id,
                         slurm_strerror(errno));
    return 0;
}

static int compare_steps(const void *a, const void *b)
{
    const struct target_step *left = a;
    const struct target_step *right = b;

    return left->job != right->job ? text_compare_ranks(&left->job, &right->job)
                                   : text_compare_ranks(&left->step, &right->step);
}

int target_find(const struct target *target, struct target_steps *steps, struct error *err)
{
    job_info_msg_t *found = nullptr;
    bool is_known = false;
    int result = 0;

    *steps = (struct target_steps){};
    slurm_init(nullptr);
    if (compat_load_job(target->job, &found) != SLURM_SUCCESS)
        return error_set(err, "cannot find job %u: %s", target->job, slurm_strerror(errno));
    for (uint32_t i = 0; i < found->record_count && result == 0; i++) {
        if (!is_named(target, &found->job_array[i]))
            continue;
        is_known = true;
        result = add_job(target, &found->job_array[i], steps, err);
    }
    slurm_free_job_info_msg(found);
    if (!is_known)
        return error_set(err, "job %u has no %s %u that has started", target->job,
                         target->joint == '_' ? "task" : "part", target->part);
    if (steps->count > 1)
        qsort(steps->all, steps->count, sizeof(*steps->all), compare_steps);
    return result;
}

bool target_step_runs(const struct target_step *step)
{
    const struct target target = {.has_step = true, .step = step->step};
    struct target_steps steps = {};
    bool is_unknown = add_steps(&target, step->job, &steps) < 0 && errno != ESLURM_INVALID_JOB_ID;

    free(steps.all);
    return is_unknown || steps.count > 0;
}

/* IPv4 if the host has it, which is Slurm's default too. */
int target_resolve(const struct target_step *step, struct net_address *address, struct error *err)
{
    struct addrinfo *found = nullptr;
    int status = getaddrinfo(step->srun_host, nullptr,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    const struct addrinfo *best = found;

    if (status != 0)
        return error_set(err, "cannot find its srun's host, %s: %s", step->srun_host,
                         gai_strerror(status));
    for (const struct addrinfo *it = found->ai_next; it && best->ai_family != AF_INET;
         it = it->ai_next)
        best = it->ai_family == AF_INET ? it : best;
    getnameinfo(best->ai_addr, best->ai_addrlen, address->host, sizeof(address->host), nullptr, 0,
                NI_NUMERICHOST);
    freeaddrinfo(found);
    return 0;
}
