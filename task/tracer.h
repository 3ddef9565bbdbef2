/* Loads probe.bpf.c into the kernel, and takes its records. */
#ifndef RIGGING_TRACER_H
#define RIGGING_TRACER_H

#include "common/error.h"
#include "task/probe.h"

#include <event2/event.h>

struct tracer_setup {
    uint32_t local_count;
    pid_t stepd;
    int memory_hierarchy; /* its id in version 1, or 0 */
};

/* Neither may drain the tracer. */
struct tracer_ops {
    void (*record)(void *arg, const struct probe_record *record);
    void (*dropped)(void *arg, uint64_t count);
};

/* It lasts as long as the process. Returns nullptr if the kernel cannot run the programs. */
struct tracer *tracer_create(struct event_base *base, const struct tracer_setup *setup,
                             const struct tracer_ops *ops, void *arg, struct error *err);

/* Begin to follow the processes of a version 2 cgroup, which holds just the task. */
int tracer_follow(struct tracer *tracer, uint32_t local, int cgroup, pid_t task, struct error *err);

/* Shared with the kernel. */
volatile struct probe_rank *tracer_rank(const struct tracer *tracer, uint32_t local);

/* Make process_pages_max count. */
int tracer_watch_pages(struct tracer *tracer, struct error *err);

/* Hand over every record so far. */
void tracer_drain(struct tracer *tracer);

#endif
