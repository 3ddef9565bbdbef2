/*
 * The warden: root, with no network, one for each contained step on a node. It puts each task in
 * cgroups of its own, hears from the kernel what the ranks' processes do, and holds them to their
 * limits. Its files share these structures:
 *
 *   main.c     talks to slurmstepd, and ends when every rank has
 *   rank.c     a rank's life: enrolled, perhaps suspended or killed, and at last empty
 *   bounds.c   its limits
 *   census.c   its processes, from the kernel's records
 *   account.c  its row and events, as JSON
 *   orders.c   what srig asks
 */
#ifndef RIGGING_WARDEN_H
#define RIGGING_WARDEN_H

#include "task/charter.h"
#include "task/herald.h"
#include "task/memory.h"
#include "task/tracer.h"

struct process {
    pid_t pid;
    char command[PROBE_COMMAND_SIZE];
};

enum rank_phase {
    RANK_AWAITED,
    RANK_LIVE,
    RANK_OVER
};

struct rank {
    struct warden *warden;
    uint32_t local;
    uint32_t number;
    enum rank_phase phase;
    struct process task;
    uid_t uid;
    struct group group; /* these two while it is live */
    struct memory memory;
    volatile struct probe_rank *counts; /* nullptr if it never started */
    struct event *changed;
    struct event *kill_deadline;

    struct limits limits;
    bool reached[LIMITS];
    struct event *review;
    struct group_cpu cpu; /* as of reviewed_us */
    uint64_t wall_us;     /* likewise */
    uint64_t reviewed_us;
    uint64_t scan_at_cpu_us; /* before the tree has used this, no process can be at its limit */
    uint64_t sampled_us;

    bool suspended;
    bool suspended_by_slurm;
    uint64_t cancelled_us; /* when Slurm last told it to end, or 0 */
    bool killed;
    bool exited;    /* the task, that is */
    bool collected; /* by slurmstepd */
    int status;
    bool has_verdict;
    uint8_t exit_code; /* with a verdict, in place of the task's; 0 for a pardon */
    char *cause;
};

struct warden {
    struct event_base *base;
    struct charter charter;
    struct limits limits; /* that each rank starts with */
    struct ground ground;
    struct herald *herald;
    struct tracer *tracer; /* nullptr if no rank can be contained */
    struct error trouble;  /* then, why not */
    struct census *census;
    struct rank *ranks;
    char node[256];
    uint64_t share_bytes; /* 0 until the first rank is enrolled */
    bool follow;
    bool ending;
    uint32_t arrived_count;
    uint32_t collected_count;
    uint32_t over_count;
    struct event *all_over;
    struct event *sampler;
    uint32_t sample_ms;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_RANK(it, warden)                                                                  \
    for (struct rank *it = (warden)->ranks; it < (warden)->ranks + (warden)->charter.local_count;  \
         it++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
