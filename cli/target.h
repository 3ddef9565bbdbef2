/* JOB[.STEP][:RANKS], and the running steps that it stands for. */
#ifndef RIGGING_TARGET_H
#define RIGGING_TARGET_H

#include "common/net.h"

#include <stdint.h>
#include <sys/types.h>

#define TARGET_FORM "JOB[.STEP][:RANKS]"

struct target {
    uint32_t job;
    char joint;    /* '_' for a task of an array, '+' for a part of a heterogeneous job, or 0 */
    uint32_t part; /* the number after it */
    bool has_step;
    uint32_t step;
    const char *ranks; /* "" for all */
};

struct target_step {
    uint32_t job;
    uint32_t step;
    char srun_host[256];
    uint32_t srun_pid;
};

struct target_steps {
    uid_t uid;
    gid_t gid;
    bool is_pending; /* the job, that is */
    size_t count;
    struct target_step *all; /* for the caller to free */
};

/* The target borrows from the text. */
int target_parse(const char *text, struct target *target);

/* Ask slurmctld. Fails if there is no such job, or it is not the caller's. */
int target_find(const struct target *target, struct target_steps *steps, struct error *err);

bool target_step_runs(const struct target_step *step);

/* The address of the step's srun. */
int target_resolve(const struct target_step *step, struct net_address *address, struct error *err);

#endif
