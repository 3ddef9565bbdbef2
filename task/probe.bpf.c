/*
 * Runs in the kernel, on its tracepoints. A process belongs to a rank if it is in the rank's
 * cgroup, so nothing is kept for each process, and no way of detaching hides one.
 */
#include "task/probe.h"
#include "task/kernel.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
    ONCE_SLOTS = 4096,
    PEAK_ATTEMPTS = 4,
    MUCH_IO_BYTES = 4 << 20,
};

/* The kernel lends its tracing helpers only to programs that are compatible with the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PROBE_RING_BYTES);
} ring SEC(".maps");

/* From a cgroup's id to its place in ranks. The warden sizes both. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u32));
} groups SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct probe_rank));
} ranks SEC(".maps");

/* By pid: the birth of the process to which something last happened. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, ONCE_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} exits_seen SEC(".maps"), gluttons_seen SEC(".maps"),
    turns SEC(".maps"); /* this one by thread: what a first program has just done for it */

struct probe_node node;

static __always_inline struct task_struct *current(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct probe_rank *current_rank(__u32 *local)
{
    __u64 group = bpf_get_current_cgroup_id();
    __u32 *found = bpf_map_lookup_elem(&groups, &group);

    if (!found)
        return nullptr;
    *local = *found;
    return bpf_map_lookup_elem(&ranks, local);
}

/* What a pid is at one depth of nested namespaces. */
static __always_inline struct upid *number_at(struct pid *pid, __u32 depth)
{
    return (void *)((char *)pid->numbers + depth * bpf_core_type_size(struct upid));
}

/* Not attached: the warden runs it once. */
SEC("raw_tp")
int locate_warden(void)
{
    struct task_struct *warden = current();
    struct pid *pid = BPF_CORE_READ(warden, thread_pid);
    struct upid *number = number_at(pid, node.pid_depth = BPF_CORE_READ(pid, level));

    node.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
    return 0;
}

/* The pid of a thread's process, or 0 if the warden cannot see it. Global, so verified once. */
__noinline int pid_of(__u64 thread)
{
    struct pid *pid = BPF_CORE_READ((struct task_struct *)thread, group_leader, thread_pid);
    struct upid *number = number_at(pid, node.pid_depth);

    if (BPF_CORE_READ(pid, level) < node.pid_depth ||
        (__u64)BPF_CORE_READ(number, ns) != node.pid_namespace)
        return 0;
    return BPF_CORE_READ(number, nr);
}

/* True for only the first of a process's threads to ask. */
static __always_inline bool is_first(void *seen, struct task_struct *thread)
{
    __u64 birth = BPF_CORE_READ(thread, group_leader, start_time);
    __u32 slot = (__u32)BPF_CORE_READ(thread, tgid) % ONCE_SLOTS;
    __u64 *last = bpf_map_lookup_elem(seen, &slot);

    return last && __sync_lock_test_and_set(last, birth) != birth;
}

/* Routine records gather for the warden's timer: a wake-up costs more than the rest of this. */
static __always_inline void tell(struct probe_record record, struct task_struct *thread,
                                 bool urgent)
{
    record.time_ns = bpf_ktime_get_ns();
    BPF_CORE_READ_INTO(&record.command, thread, group_leader, comm);
    if (bpf_ringbuf_output(&ring, &record, sizeof(record),
                           urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0) {
        __sync_fetch_and_add(&node.dropped, 1);
    } else if (!urgent && __sync_lock_test_and_set(&node.dozing, 0)) {
        /* Only now is the record sure to be seen by a warden that was just falling asleep. */
        struct probe_record *nudge = bpf_ringbuf_reserve(&ring, sizeof(*nudge), 0);

        if (nudge)
            bpf_ringbuf_discard(nudge, BPF_RB_FORCE_WAKEUP);
    }
}

/*
 * From Linux 7.0 a program can be preempted, and until it goes on, its CPU skips it for other
 * processes. So each count has a second program, which acts only if the first did not.
 */
static __always_inline bool takes_turn(enum probe_kind kind, bool is_second)
{
    __u32 thread = (__u32)bpf_get_current_pid_tgid();
    __u32 slot = thread % ONCE_SLOTS;
    __u64 mark = (__u64)kind << 32 | thread;
    __u64 *last = bpf_map_lookup_elem(&turns, &slot);

    if (!last)
        return false;

    bool is_done = is_second && *last == mark;

    *last = is_second ? 0 : mark;
    return !is_done;
}

#define TWICE(tracepoint, kind, body)                                                              \
    TURN(tracepoint, kind, body, first, false) TURN(tracepoint, kind, body, second, true)

#define TURN(tracepoint, kind, body, turn, is_second)                                              \
    SEC("raw_tp/" tracepoint) int body##_##turn(struct bpf_raw_tracepoint_args *context)           \
    {                                                                                              \
        __u32 local = 0;                                                                           \
        struct probe_rank *rank = current_rank(&local);                                            \
        return rank && takes_turn(kind, is_second) ? body(context, rank, local) : 0;               \
    }

#define RECORD(kind, local, pid, value) ((struct probe_record){0, kind, 0, local, pid, value, ""})

static __always_inline __u64 count_process(struct probe_rank *rank)
{
    __u64 active = __sync_fetch_and_add(&rank->active, 1) + 1;
    __u64 peak = rank->peak;

    __sync_fetch_and_add(&rank->total, 1);
    for (int i = 0; i < PEAK_ATTEMPTS && peak < active; i++)
        peak = __sync_val_compare_and_swap(&rank->peak, peak, active);
    return active;
}

static __always_inline int on_fork(struct bpf_raw_tracepoint_args *context, struct probe_rank *rank,
                                   __u32 local)
{
    struct task_struct *child = (struct task_struct *)context->args[1];

    if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
        return 0;

    __u64 active = count_process(rank);
    int parent = pid_of(context->args[0]);
    bool is_past_limit = rank->procs_max && active > rank->procs_max;

    tell(RECORD(PROBE_FORK, local, pid_of((__u64)child), parent), child, false);
    if (!rank->armed)
        return 0;
    if (is_past_limit || (rank->procs_warning && active > rank->procs_warning))
        tell(RECORD(is_past_limit ? PROBE_PROCS : PROBE_PROCS_WARNING, local, parent, 0), current(),
             true);
    /* The tree cannot grow while it waits for the warden to kill it. */
    if (is_past_limit)
        bpf_send_signal(SIGKILL);
    return 0;
}

TWICE("sched_process_fork", PROBE_FORK, on_fork)

/* Returns the thread's bytes. */
static __always_inline __u64 count_io(struct probe_rank *rank, struct task_struct *thread, int sign)
{
    __u64 read_bytes = BPF_CORE_READ(thread, ioac.rchar);
    __u64 write_bytes = BPF_CORE_READ(thread, ioac.wchar);

    __sync_fetch_and_add(&rank->read_bytes, sign * read_bytes);
    __sync_fetch_and_add(&rank->write_bytes, sign * write_bytes);
    __sync_fetch_and_add(&rank->reads, sign * BPF_CORE_READ(thread, ioac.syscr));
    __sync_fetch_and_add(&rank->writes, sign * BPF_CORE_READ(thread, ioac.syscw));
    return read_bytes + write_bytes;
}

static __always_inline int on_exec(struct bpf_raw_tracepoint_args *context, struct probe_rank *rank,
                                   __u32 local)
{
    int pid = pid_of(context->args[0]);

    /* What the task has read and written so far was Slurm's doing. */
    if (pid == rank->task && !rank->armed) {
        rank->armed = true;
        count_io(rank, current(), -1);
    }
    tell(RECORD(PROBE_EXEC, local, pid, 0), current(), false);
    return 0;
}

TWICE("sched_process_exec", PROBE_EXEC, on_exec)

static __always_inline int on_exit(struct bpf_raw_tracepoint_args *context, struct probe_rank *rank,
                                   __u32 local)
{
    struct task_struct *thread = (struct task_struct *)context->args[0];
    __u64 io_bytes = count_io(rank, thread, 1);
    struct signal_struct *process = BPF_CORE_READ(thread, signal);

    if (BPF_CORE_READ(process, live.counter) != 0 || !is_first(&exits_seen, thread))
        return 0;
    __sync_fetch_and_add(&rank->active, -1);

    int pid = pid_of((__u64)thread);
    int status = BPF_CORE_READ(process, group_exit_code);
    bool is_victim = status == SIGKILL && BPF_CORE_READ(process, oom_mm);
    struct probe_record record = RECORD(is_victim ? PROBE_OOM : PROBE_EXIT, local, pid, status);

    record.did_much_io = io_bytes > MUCH_IO_BYTES;
    tell(record, thread, is_victim || record.did_much_io || pid == rank->task);
    return 0;
}

TWICE("sched_process_exit", PROBE_EXIT, on_exit)

static __always_inline __s64 pages_of(struct mm_struct *memory)
{
    struct mm_struct___atomic *old = (void *)memory;

    if (bpf_core_field_exists(old->rss_stat.count))
        return BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter) +
               BPF_CORE_READ(old, rss_stat.count[MM_SWAPENTS].counter) +
               BPF_CORE_READ(old, rss_stat.count[MM_SHMEMPAGES].counter);
    return BPF_CORE_READ(memory, rss_stat[MM_ANONPAGES].count) +
           BPF_CORE_READ(memory, rss_stat[MM_SWAPENTS].count) +
           BPF_CORE_READ(memory, rss_stat[MM_SHMEMPAGES].count);
}

/* Runs on every page fault of the node, so it is attached only for proc-mem. */
SEC("raw_tp/rss_stat")
int on_pages(struct bpf_raw_tracepoint_args *context)
{
    struct mm_struct *memory = (struct mm_struct *)context->args[0];
    struct task_struct *thread = current();
    __u32 local = 0;
    struct probe_rank *rank =
        (int)context->args[1] == MM_FILEPAGES ? nullptr : current_rank(&local);

    if (!rank || !rank->armed || !rank->process_pages_max ||
        pages_of(memory) <= (__s64)rank->process_pages_max || BPF_CORE_READ(thread, mm) != memory)
        return 0;
    if (is_first(&gluttons_seen, thread)) {
        tell(RECORD(PROBE_PROCESS_PAGES, local, pid_of((__u64)thread), 0), thread, true);
        __sync_fetch_and_add(&rank->gluttons, 1);
    }
    bpf_send_signal(SIGKILL);
    return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
    int hierarchy = BPF_CORE_READ((struct cgroup *)context->args[0], root, hierarchy_id);

    if (hierarchy != 0 && hierarchy != node.memory_hierarchy)
        return 0;

    int pid = pid_of(context->args[2]);

    if (pid != 0)
        tell(RECORD(PROBE_MOVED, 0, pid, 0), (struct task_struct *)context->args[2], false);
    return 0;
}

/* SPANK has no hook for a step being cancelled or suspended. */
SEC("raw_tp/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
    if (pid_of((__u64)current()) == node.stepd)
        tell(RECORD(PROBE_SIGNAL, 0, pid_of(context->args[2]), (int)context->args[0]),
             (struct task_struct *)context->args[2], false);
    return 0;
}
