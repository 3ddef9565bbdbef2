/*
 * A rank's memory, under either version of the controller.
 *
 * The kernel keeps one exact peak, of everything together. To tell anonymous memory from file
 * cache, each sample takes the peak since the last one, less what was not anonymous at either end.
 * So a spike between two samples still counts in full.
 */
#ifndef RIGGING_MEMORY_H
#define RIGGING_MEMORY_H

#include "task/group.h"

struct memory {
    /* In bytes. Anonymous memory includes shared memory and swap. */
    uint64_t anon;
    uint64_t anon_lately; /* its peak between the last two samples */
    uint64_t peak_anon;
    uint64_t peak_cache;
    uint64_t peak;

    /* Private. */
    const struct memory_files
        *files; /* nullptr if the node has no memory controller for the rank */
    int cgroup;
    int usage_fd;
    int peak_fd;
    int own_ooms; /* version 1: eventfds */
    int inherited_ooms;
    int64_t oom_count;
    uint64_t limit;
    uint64_t last_usage;
    uint64_t last_peak;
    uint64_t last_other;
};

int memory_open(struct memory *memory, const struct group *group, struct error *err);
void memory_close(struct memory *memory);

static inline bool memory_is_measured(const struct memory *memory)
{
    return memory->files;
}

/* Swap included; 0 for none. Fails with EBUSY if the rank cannot shrink to it. */
int memory_limit(struct memory *memory, uint64_t bytes, struct error *err);

/* Returns whether anything had changed. */
bool memory_sample(struct memory *memory);

/* Has the rank's own limit called the OOM killer, as opposed to the step's or the node's? */
bool memory_ran_out(struct memory *memory);

/* What the cgroups above and the machine leave to the step. */
uint64_t memory_above(const struct memory *memory);

#endif
