#include "task/bounds.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/process.h"
#include "common/text.h"
#include "task/account.h"
#include "task/census.h"
#include "task/rank.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

enum {
    CPU_SLACK_US = 20000, /* spares an idle rank near its limit from being read without pause */
    SUSPENDED_REVIEW_MS = 100,
    SAMPLE_MIN_MS = 100,
    SAMPLE_MAX_MS = 3200,
    SAMPLE_GAP_US = 1000, /* for each rank of the node, between readings of one */
    SAMPLE_GAP_MIN_US = 10000,
};

static bool is_per_process(enum limit limit)
{
    return limit == LIMIT_PROC_MEM || limit == LIMIT_PROC_CPU_TIME;
}

static bool is_pending(const struct rank *rank, enum limit limit)
{
    return limits_have(&rank->limits, limit) && !rank->reached[limit];
}

static uint64_t amount_of(const struct limits *limits, enum limit limit)
{
    return limits_have(limits, limit) ? limits->of[limit] : 0;
}

void bounds_reach(struct rank *rank, enum limit limit, const struct process *culprit)
{
    const struct limits_text value = limit_format(&rank->limits, limit);
    bool only_warns = limit_only_warns(limit);

    if (rank->reached[limit])
        return;
    rank->reached[limit] = !is_per_process(limit);
    account_tell(rank, is_per_process(limit) ? BULLETIN_NOTABLE : BULLETIN_MILESTONE,
                 limit_name(limit_enforced_form(limit)), 0, culprit,
                 json_pack("{ss ss}", "limit", value.text, "action", only_warns ? "warn" : "kill"));
    if (limit == LIMIT_WARN_PROCS)
        rank->counts->procs_warning = 0;
    if (only_warns) {
        rank_notice(rank, "warning: reached %s=%s", limit_name(limit), value.text);
        return;
    }
    rank_fail(rank, BULLETIN_KILLED, text_exit_code(SIGKILL), culprit,
              "killed at %s=%s (%s). Raise the limit if it needs more", limit_name(limit),
              value.text, rank_label_process(rank, culprit).text);
    if (!is_per_process(limit))
        rank_kill(rank);
}

void bounds_oom(struct rank *rank, const struct process *victim)
{
    bounds_sample(rank, true);
    if (memory_ran_out(&rank->memory))
        bounds_reach(rank, LIMIT_MEM, victim);
    else
        rank_fail(rank, BULLETIN_KILLED, text_exit_code(SIGKILL), victim,
                  "killed as the step or the node ran out of memory (%s). Ask Slurm for more, or "
                  "find the greedy rank with --contain=mem=share",
                  rank_label_process(rank, victim).text);
}

struct scan {
    struct rank *rank;
    enum limit limit;
    uint64_t highest; /* among the processes that are under the limit */
};

static uint64_t process_bytes(pid_t pid)
{
    struct cgroup_text status;

    process_read_file(pid, "status", &status);
    return (cgroup_field(&status, "RssAnon:") + cgroup_field(&status, "RssShmem:") +
            cgroup_field(&status, "VmSwap:"))
           << 10;
}

static void scan_process(void *arg, pid_t pid)
{
    struct scan *scan = arg;
    struct process culprit = {.pid = pid};
    uint64_t used = scan->limit == LIMIT_PROC_MEM ? process_bytes(pid) : process_cpu_us(pid);

    if (used < scan->rank->limits.of[scan->limit]) {
        scan->highest = MAX(scan->highest, used);
        return;
    }
    /* One that the census has yet to hear of is left for the next scan. */
    if (!census_find(scan->rank->warden->census, pid)) {
        scan->highest = scan->rank->limits.of[scan->limit];
        return;
    }
    if (census_condemn(scan->rank->warden->census, &culprit))
        bounds_reach(scan->rank, scan->limit, &culprit);
    group_signal(&scan->rank->group, pid, SIGKILL);
}

/* Kill the processes that are past the limit. Returns how near to it the others have come. */
static uint64_t scan_processes(struct rank *rank, enum limit limit)
{
    struct scan scan = {rank, limit, 0};

    cgroup_for_each_process(rank->group.tree, scan_process, &scan);
    return rank->limits.of[limit] - scan.highest;
}

/* While a rank is suspended, its wall time runs only as far as it still uses a CPU. */
static void read_clocks(struct rank *rank)
{
    struct group_cpu cpu = group_read_cpu(&rank->group);
    uint64_t now_us = clock_now_us();
    uint64_t passed_us = now_us - rank->reviewed_us;

    if (rank->suspended || rank->suspended_by_slurm)
        passed_us = MIN(passed_us, cpu.total_us - rank->cpu.total_us);
    rank->wall_us += passed_us;
    rank->reviewed_us = now_us;
    rank->cpu = cpu;
}

/* Returns what is left of the limit and its warning, whichever is less. */
static uint64_t check(struct rank *rank, enum limit limit, uint64_t used)
{
    const enum limit forms[] = {limit + LIMIT_WARN_MEM, limit};
    uint64_t left = UINT64_MAX;

    for (size_t i = 0; i < 2; i++) {
        if (is_pending(rank, forms[i]) && used >= rank->limits.of[forms[i]])
            bounds_reach(rank, forms[i], &rank->task);
        else if (is_pending(rank, forms[i]))
            left = MIN(left, rank->limits.of[forms[i]] - used);
    }
    return left;
}

void bounds_review(struct rank *rank)
{
    static uint64_t cpu_count;

    read_clocks(rank);
    if (rank->killed)
        return;

    uint64_t cpu_left_us = check(rank, LIMIT_CPU_TIME, rank->cpu.total_us);
    uint64_t wait_us = check(rank, LIMIT_WALL_TIME, rank->wall_us);

    if (rank->suspended || rank->suspended_by_slurm)
        wait_us = MAX(wait_us, SUSPENDED_REVIEW_MS * 1000UL);
    if (limits_have(&rank->limits, LIMIT_PROC_CPU_TIME)) {
        if (rank->cpu.total_us >= rank->scan_at_cpu_us)
            rank->scan_at_cpu_us = rank->cpu.total_us + scan_processes(rank, LIMIT_PROC_CPU_TIME);
        cpu_left_us = MIN(cpu_left_us, rank->scan_at_cpu_us - rank->cpu.total_us);
    }
    if (cpu_count == 0)
        cpu_count = (uint64_t)get_nprocs();
    if (cpu_left_us != UINT64_MAX)
        wait_us = MIN(wait_us, (cpu_left_us + CPU_SLACK_US) / cpu_count);
    if (wait_us != UINT64_MAX)
        timer_start(rank->review, (uint32_t)MIN(wait_us / 1000 + 1, UINT32_MAX));
}

static void on_review(int, short, void *rank)
{
    bounds_review(rank);
}

static bool sample(struct rank *rank)
{
    bool has_changed = memory_sample(&rank->memory);

    if (is_pending(rank, LIMIT_WARN_MEM) &&
        rank->memory.anon_lately >= rank->limits.of[LIMIT_WARN_MEM])
        bounds_reach(rank, LIMIT_WARN_MEM, &rank->task);
    return has_changed;
}

/* The kernel keeps the peak meanwhile, so a node whose memory is steady is read less and less. */
static void on_sampler(int, short, void *arg)
{
    struct warden *warden = arg;
    bool has_changed = false;

    FOR_EACH_RANK (rank, warden) {
        if (rank->phase == RANK_LIVE)
            has_changed |= sample(rank);
    }
    warden->sample_ms =
        has_changed ? SAMPLE_MIN_MS : MIN(2 * warden->sample_ms, (uint32_t)SAMPLE_MAX_MS);
    timer_start(warden->sampler, warden->sample_ms);
}

static void hasten_sampler(struct warden *warden)
{
    if (!warden->sampler)
        warden->sampler = timer_new(warden->base, on_sampler, warden);
    if (warden->sample_ms != SAMPLE_MIN_MS)
        timer_start(warden->sampler, SAMPLE_MIN_MS);
    warden->sample_ms = SAMPLE_MIN_MS;
}

void bounds_sample(struct rank *rank, bool is_urgent)
{
    uint64_t now_us = clock_now_us();

    if (!is_urgent && now_us - rank->sampled_us <
                          MAX(SAMPLE_GAP_MIN_US, SAMPLE_GAP_US * rank->warden->charter.local_count))
        return;
    rank->sampled_us = now_us;
    if (sample(rank))
        hasten_sampler(rank->warden);
}

static void check_process_count(struct rank *rank, uint64_t count)
{
    if (rank->counts->armed && count > 0)
        check(rank, LIMIT_PROCS, count - 1);
}

void bounds_recheck(struct rank *rank)
{
    check_process_count(rank, rank->counts->active);
    if (memory_ran_out(&rank->memory))
        bounds_reach(rank, LIMIT_MEM, &rank->task);
    if (rank->counts->gluttons > 0 && !rank->has_verdict)
        bounds_reach(rank, LIMIT_PROC_MEM, &rank->task);
}

/* Returns 1 if the rank's memory does not fit. */
static int apply(struct rank *rank, struct limits *limits, struct error *err)
{
    struct warden *warden = rank->warden;
    int result = 0;

    limits_share_out(limits, &warden->charter.policy.ceilings, warden->share_bytes);
    if (!memory_is_measured(&rank->memory) &&
        (limits_have(limits, LIMIT_MEM) || limits_have(limits, LIMIT_WARN_MEM)))
        return error_set(err,
                         "mem= needs the cgroup memory controller, which the rank's cgroup lacks. "
                         "Ask your admin to use TaskPlugin=task/cgroup");
    if (limits_have(limits, LIMIT_PROC_MEM) && tracer_watch_pages(warden->tracer, err) < 0)
        return -1;
    errno = 0;
    if (memory_limit(&rank->memory, amount_of(limits, LIMIT_MEM), err) < 0)
        result = errno == EBUSY ? 1 : -1;
    if (result < 0)
        return -1;
    for (enum limit limit = 0; limit < LIMITS; limit++)
        rank->reached[limit] &= limits->of[limit] == rank->limits.of[limit];
    rank->limits = *limits;
    rank->counts->procs_max = amount_of(limits, LIMIT_PROCS);
    rank->counts->procs_warning =
        is_pending(rank, LIMIT_WARN_PROCS) ? limits->of[LIMIT_WARN_PROCS] : 0;
    rank->counts->process_pages_max = amount_of(limits, LIMIT_PROC_MEM) / (uint64_t)getpagesize();
    rank->scan_at_cpu_us = 0;
    return result;
}

int bounds_change(struct rank *rank, struct limits limits, struct error *err)
{
    int result = apply(rank, &limits, err);

    if (result < 0)
        return -1;
    if (result > 0)
        bounds_reach(rank, LIMIT_MEM, &rank->task);
    if (rank->counts->armed && limits_have(&limits, LIMIT_PROC_MEM))
        scan_processes(rank, LIMIT_PROC_MEM);
    check_process_count(rank, rank->counts->active);
    rank->memory.anon_lately = rank->memory.anon;
    bounds_sample(rank, true);
    bounds_review(rank);
    return 0;
}

int bounds_start(struct rank *rank, struct error *err)
{
    struct warden *warden = rank->warden;
    struct limits limits = warden->limits;

    if (warden->share_bytes == 0) {
        uint64_t whole = memory_above(&rank->memory);

        if (warden->charter.step_bytes != 0)
            whole = MIN(whole, warden->charter.step_bytes);
        warden->share_bytes = MAX(whole / warden->charter.local_count >> 20, 1) << 20;
    }
    if (apply(rank, &limits, err) != 0)
        return -1;
    rank->reviewed_us = clock_now_us();
    rank->review = timer_new(warden->base, on_review, rank);
    timer_start(rank->review, 1);
    hasten_sampler(warden);
    return 0;
}

void bounds_stop(struct rank *rank)
{
    read_clocks(rank);
    sample(rank);
    if (!rank->has_verdict && memory_ran_out(&rank->memory))
        bounds_reach(rank, LIMIT_MEM, &rank->task);
    event_free(rank->review);
}
