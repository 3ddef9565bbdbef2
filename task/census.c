#include "task/census.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/process.h"
#include "common/text.h"
#include "task/account.h"
#include "task/bounds.h"
#include "task/rank.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uthash.h>

enum {
    NAMING_MS = 100 /* how long a new process has to run a program */
};

struct entry {
    struct process process;
    struct rank *rank;
    pid_t parent;
    uint64_t born_us;
    bool is_told;
    bool is_condemned;
    TAILQ_ENTRY(entry) untold;
    UT_hash_handle hh;
};

struct census {
    struct warden *warden;
    struct entry *by_pid;
    TAILQ_HEAD(, entry)
    untold; /* the oldest first; tasks are not listed, and wait for their exec */
    struct event *naming;
};

static struct entry *find(const struct census *census, pid_t pid)
{
    struct entry *entry = nullptr;

    HASH_FIND_INT(census->by_pid, &pid, entry);
    return entry;
}

static bool is_task(const struct entry *entry)
{
    return entry->process.pid == entry->rank->task.pid && !entry->rank->exited;
}

static void unlist(struct census *census, struct entry *entry)
{
    if (entry->untold.tqe_prev)
        TAILQ_REMOVE(&census->untold, entry, untold);
    entry->untold.tqe_prev = nullptr;
}

static void tell_start(struct census *census, struct entry *entry)
{
    if (!entry || entry->is_told)
        return;
    entry->is_told = true;
    unlist(census, entry);
    if (census->warden->follow)
        account_tell(entry->rank, BULLETIN_ROUTINE, "start", entry->born_us, &entry->process,
                     json_pack("{si}", "ppid", entry->parent));
}

static void discard(struct census *census, struct entry *entry)
{
    unlist(census, entry);
    HASH_DEL(census->by_pid, entry); /* NOLINT(clang-analyzer-*): it cannot follow uthash */
    free(entry);
}

static struct entry *add(struct census *census, struct rank *rank, const struct process *process,
                         pid_t parent, uint64_t born_us)
{
    struct entry *entry = find(census, process->pid);

    if (entry)
        discard(census, entry);
    entry = must_allocate(1, sizeof(*entry));
    *entry =
        (struct entry){.process = *process, .rank = rank, .parent = parent, .born_us = born_us};
    HASH_ADD_INT(census->by_pid, process.pid, entry); /* NOLINT(clang-analyzer-*): likewise */
    return entry;
}

static void on_naming(int, short, void *arg)
{
    struct census *census = arg;
    struct entry *oldest = nullptr;

    tracer_drain(census->warden->tracer);
    while ((oldest = TAILQ_FIRST(&census->untold)) &&
           clock_now_us() - oldest->born_us >= NAMING_MS * 1000UL)
        tell_start(census, oldest);
    if (oldest)
        timer_start(census->naming, NAMING_MS);
}

static void on_fork(struct census *census, struct rank *rank, const struct process *child,
                    const struct probe_record *record)
{
    struct entry *parent = find(census, record->value);

    if (parent && !is_task(parent))
        tell_start(census, parent);

    struct entry *entry = add(census, rank, child, record->value, record->time_ns / 1000);

    TAILQ_INSERT_TAIL(&census->untold, entry, untold);
    if (!timer_running(census->naming))
        timer_start(census->naming, NAMING_MS);
}

static void on_exec(struct census *census, struct entry *entry, const struct process *process,
                    const struct probe_record *record)
{
    entry->process = *process;
    if (is_task(entry))
        entry->rank->task = *process;
    if (entry->is_told && census->warden->follow)
        account_tell(entry->rank, BULLETIN_ROUTINE, "exec", record->time_ns / 1000, process,
                     nullptr);
    tell_start(census, entry);
}

static void on_process_exit(struct census *census, struct rank *rank, const struct process *process,
                            const struct probe_record *record)
{
    struct entry *entry = find(census, process->pid);
    uint64_t time_us = record->time_ns / 1000;
    int status = record->value;
    bool was_task = process->pid == rank->task.pid && !rank->exited;

    tell_start(census, entry);
    if (entry)
        discard(census, entry);
    if (was_task)
        rank->task = *process;
    if (record->kind == PROBE_OOM)
        bounds_oom(rank, process);
    else
        bounds_sample(rank, record->did_much_io);
    if (WIFSIGNALED(status))
        account_tell(rank, BULLETIN_NOTABLE, "abnormal-exit", time_us, process,
                     json_pack("{si ss? sb}", "signal", WTERMSIG(status), "signal_name",
                               sigabbrev_np(WTERMSIG(status)), "core", WCOREDUMP(status)));
    else if (census->warden->follow)
        account_tell(rank, BULLETIN_ROUTINE, "exit", time_us, process,
                     json_pack("{si}", "status", WEXITSTATUS(status)));
    if (was_task)
        rank_exited(rank, status);
}

/* No cgroup vouches for this pid, and by now it may be someone else's. */
static void kill_if_owned(pid_t pid, uid_t uid)
{
    struct cgroup_text status;
    int process = process_open(pid);

    if (process < 0)
        return;
    process_read_file(pid, "status", &status);
    if (status.text[0] && cgroup_field(&status, "Uid:") == uid)
        process_signal(process, SIGKILL);
    close(process);
}

/* Slurm gives a job's user a version 1 cgroup, in which the rank could make itself a way out. */
static void on_escape(struct rank *rank, const struct process *process)
{
    if (rank->killed)
        return;
    rank_fail(rank, BULLETIN_KILLED, text_exit_code(SIGKILL), process,
              "killed for leaving its cgroup (%s). A contained rank must stay where it is put",
              rank_label_process(rank, process).text);
    rank_kill(rank);
    kill_if_owned(process->pid, rank->uid);
}

static void on_record(void *arg, const struct probe_record *record)
{
    struct census *census = arg;
    struct entry *entry = find(census, record->pid);
    struct rank *rank = &census->warden->ranks[record->local];
    struct process process = {.pid = record->pid};

    memcpy(process.command, record->command, sizeof(process.command) - 1);
    if (record->kind == PROBE_MOVED || record->kind == PROBE_SIGNAL)
        rank = entry ? entry->rank : nullptr;
    if (!rank || rank->phase != RANK_LIVE)
        return;
    switch ((enum probe_kind)record->kind) {
    case PROBE_FORK:
        on_fork(census, rank, &process, record);
        break;
    case PROBE_EXEC:
        if (entry)
            on_exec(census, entry, &process, record);
        break;
    case PROBE_EXIT:
    case PROBE_OOM:
        on_process_exit(census, rank, &process, record);
        break;
    case PROBE_PROCS:
    case PROBE_PROCS_WARNING:
        bounds_reach(rank, record->kind == PROBE_PROCS ? LIMIT_PROCS : LIMIT_WARN_PROCS, &process);
        break;
    case PROBE_PROCESS_PAGES:
        if (census_condemn(census, &process))
            bounds_reach(rank, LIMIT_PROC_MEM, &process);
        break;
    case PROBE_MOVED:
        on_escape(rank, &process);
        break;
    case PROBE_SIGNAL:
        rank_signalled_by_slurm(rank, record->value);
        break;
    }
}

static void add_if_missed(void *arg, pid_t pid)
{
    struct rank *rank = arg;
    struct census *census = rank->warden->census;
    struct process process = {.pid = pid};
    struct process_status status;

    if (find(census, pid) || process_read_status(pid, &status) < 0)
        return;
    memcpy(process.command, status.command, sizeof(process.command));
    add(census, rank, &process, status.parent, 0)->is_told = true;
}

static void on_dropped(void *arg, uint64_t count)
{
    struct census *census = arg;
    struct warden *warden = census->warden;

    herald_send(warden->herald,
                &(struct bulletin){BULLETIN_DROPPED, .number = (uint32_t)MIN(count, UINT32_MAX)});
    for (struct entry *entry = census->by_pid, *next = nullptr; entry; entry = next) {
        next = entry->hh.next;
        if (kill(entry->process.pid, 0) == 0)
            continue;
        tell_start(census, entry);
        discard(census, entry);
    }
    FOR_EACH_RANK (rank, warden) {
        if (rank->phase != RANK_LIVE)
            continue;
        cgroup_for_each_process(rank->group.tree, add_if_missed, rank);
        bounds_recheck(rank);
    }
}

const struct tracer_ops census_ops = {on_record, on_dropped};

void census_add_task(struct census *census, struct rank *rank)
{
    add(census, rank, &rank->task, census->warden->charter.stepd, clock_now_us());
}

void census_forget(struct census *census, const struct rank *rank)
{
    if (rank->counts->active == 0)
        return;
    for (struct entry *entry = census->by_pid, *next = nullptr; entry; entry = next) {
        next = entry->hh.next;
        if (entry->rank == rank)
            discard(census, entry);
    }
}

const struct process *census_find(const struct census *census, pid_t pid)
{
    const struct entry *entry = find(census, pid);

    return entry ? &entry->process : nullptr;
}

bool census_condemn(struct census *census, struct process *process)
{
    struct entry *entry = find(census, process->pid);

    if (!entry || entry->is_condemned)
        return false;
    entry->is_condemned = true;
    if (!process->command[0])
        *process = entry->process;
    return true;
}

struct census *census_create(struct warden *warden)
{
    struct census *census = must_allocate(1, sizeof(*census));

    census->warden = warden;
    census->naming = timer_new(warden->base, on_naming, census);
    TAILQ_INIT(&census->untold);
    return census;
}
