/* What the programs in the kernel (probe.bpf.c) and the warden (tracer.c) share. */
#ifndef RIGGING_PROBE_H
#define RIGGING_PROBE_H

#include <linux/types.h>

enum {
    PROBE_RING_BYTES = 2 << 20,
    PROBE_COMMAND_SIZE = 16,
};

struct probe_node {
    __u64 dropped;
    __u64 pid_namespace; /* the warden's */
    __u32 pid_depth;
    __u32 dozing; /* the warden has no timer running, so the next record must wake it */
    __s32 stepd;
    __s32 memory_hierarchy;
};

/* The kernel keeps these itself, so they stay exact when records are dropped. */
struct probe_rank {
    /* Set by the warden. A limit of 0 is none. */
    __u64 procs_max;
    __u64 procs_warning;
    __u64 process_pages_max;
    __s32 task; /* the pid that Slurm started */

    __u32 armed; /* the task has left Slurm's code, so the limits apply */
    __u64 total;
    __u64 active;
    __u64 peak;
    __u64 gluttons; /* processes killed at process_pages_max */

    /* Of the threads that have exited, less the task's before it was armed; so they may wrap. */
    __u64 read_bytes;
    __u64 write_bytes;
    __u64 reads;
    __u64 writes;
};

enum probe_kind {
    PROBE_FORK,          /* value: the parent */
    PROBE_EXEC,          /* no value */
    PROBE_EXIT,          /* value: the wait status */
    PROBE_OOM,           /* an exit, at the hands of the OOM killer */
    PROBE_PROCS,         /* this fork went past procs_max */
    PROBE_PROCS_WARNING, /* this fork went past procs_warning */
    PROBE_PROCESS_PAGES, /* the process went past process_pages_max, and has been killed */
    PROBE_MOVED,         /* no rank; some process was put in another cgroup */
    PROBE_SIGNAL,        /* no rank; value: a signal that slurmstepd sent to some process */
};

struct probe_record {
    __u64 time_ns; /* CLOCK_MONOTONIC */
    __u8 kind;
    __u8 did_much_io; /* with an exit */
    __u16 local;      /* the rank's index on the node */
    __s32 pid;        /* in the warden's namespace */
    __s32 value;
    char command[PROBE_COMMAND_SIZE];
};

#endif
