/* What the notes of a job's nodes say, taken together. Call slurm_init first. */
#ifndef RIGGING_FABRIC_JOB_H
#define RIGGING_FABRIC_JOB_H

#include "fabric/slurm/board.h"

struct job {
    uint32_t id;
    char *nodes; /* a host list */
    char *comment;
    uint32_t start_time;
};

struct summary {
    struct note note;
    uint32_t nodes;
    uint32_t noted; /* the others have no fabric, or have not said */
};

/* with_parts adds the nodes of a heterogeneous job's other parts. Clear it even after a failure. */
int job_load(struct job *job, uint32_t id, bool with_parts, struct error *err);
int job_load_step(struct job *job, uint32_t id, uint32_t step, struct error *err); /* nodes only */
void job_clear(struct job *job);

/* Is a node in the list? A fast test for many, after one call. */
struct job_roll *job_roll_create(const char *nodes);
bool job_roll_has(const struct job_roll *roll, const char *node);
uint32_t job_roll_count(const struct job_roll *roll);
void job_roll_destroy(struct job_roll *roll);

/* Without with_own, only sweepers count: a node's own note is as old as its last job. */
int job_summarize(const char *nodes, bool with_own, struct summary *summary, struct error *err);

/* Put a note in the job's AdminComment as it is now. */
int job_post(uint32_t id, const struct note *note, struct error *err);

#endif
