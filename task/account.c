#include "task/account.h"

#include "common/clock.h"
#include "common/must.h"
#include "common/process.h"
#include "common/table.h"
#include "common/text.h"

#include <dirent.h>
#include <stdio.h>

struct io {
    uint64_t read_bytes;
    uint64_t write_bytes;
    uint64_t reads;
    uint64_t writes;
};

static void put(json_t *object, const char *key, json_t *value)
{
    must_succeed(json_object_set_new_nocheck(object, key, value));
}

static void put_count(json_t *object, const char *key, uint64_t value)
{
    put(object, key, json_integer(value > INT64_MAX ? 0 : (json_int_t)value));
}

static void put_seconds(json_t *object, const char *key, uint64_t us)
{
    put(object, key, json_real((double)us / 1e6));
}

static void put_rank(json_t *object, const struct rank *rank, const struct process *process)
{
    put_count(object, "job", rank->warden->charter.job);
    put_count(object, "step", rank->warden->charter.step);
    put(object, "node", json_string_nocheck(rank->warden->node));
    put_count(object, "rank", rank->number);
    put_count(object, "pid", (uint64_t)process->pid);
    put(object, "command", table_string(process->command));
}

void account_tell(const struct rank *rank, enum bulletin_kind kind, const char *name,
                  uint64_t time_us, const struct process *process, json_t *details)
{
    json_t *event = must_have(json_object());
    uint64_t age_us = time_us ? clock_now_us() - time_us : 0;

    put(event, "time",
        json_string_nocheck(bulletin_format_time(clock_read_us(CLOCK_REALTIME) - age_us).text));
    put_rank(event, rank, process);
    put(event, "event", json_string_nocheck(name));
    if (details)
        must_succeed(json_object_update_new(event, details));
    herald_send_event(rank->warden->herald, kind, event);
}

uint8_t account_exit_code(const struct rank *rank)
{
    return rank->has_verdict ? rank->exit_code : text_exit_code(rank->status);
}

static const char *state_of(const struct rank *rank)
{
    if (rank->phase != RANK_OVER && (rank->suspended || rank->suspended_by_slurm))
        return "suspended";
    if (rank->phase != RANK_OVER)
        return rank->exited ? "lingering" : "running";
    if (rank->has_verdict)
        return rank->exit_code != 0 ? "failed" : "killed";
    return rank->status != 0 ? "killed" : "exited";
}

/* Thread by thread, as a process's own figures include the children that the kernel has counted. */
static void add_live_io(void *arg, pid_t pid)
{
    struct io *io = arg;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/task", pid);

    DIR *threads = opendir(path);

    for (const struct dirent *thread = nullptr; threads && (thread = readdir(threads));) {
        struct cgroup_text text;

        if (thread->d_name[0] == '.')
            continue;
        snprintf(path, sizeof(path), "%.16s/io", thread->d_name);
        cgroup_read(dirfd(threads), path, &text);
        io->read_bytes += cgroup_field(&text, "rchar:");
        io->write_bytes += cgroup_field(&text, "wchar:");
        io->reads += cgroup_field(&text, "syscr:");
        io->writes += cgroup_field(&text, "syscw:");
    }
    if (threads)
        closedir(threads);
}

static void put_usage(json_t *row, const struct rank *rank)
{
    const struct probe_rank counts = *rank->counts;
    struct io io = {counts.read_bytes, counts.write_bytes, counts.reads, counts.writes};
    bool is_live = rank->phase == RANK_LIVE;

    if (is_live)
        cgroup_for_each_process(rank->group.tree, add_live_io, &io);
    put_seconds(row, "wall_s", rank->wall_us);
    put_seconds(row, "cpu_user_s", rank->cpu.user_us);
    put_seconds(row, "cpu_system_s", rank->cpu.system_us);
    if (memory_is_measured(&rank->memory)) {
        put_count(row, "anon_bytes", is_live ? rank->memory.anon : 0);
        put_count(row, "peak_bytes", rank->memory.peak);
        put_count(row, "peak_anon_bytes", rank->memory.peak_anon);
        put_count(row, "peak_cache_bytes", rank->memory.peak_cache);
    }
    put_count(row, "read_bytes", io.read_bytes);
    put_count(row, "write_bytes", io.write_bytes);
    put_count(row, "read_ops", io.reads);
    put_count(row, "write_ops", io.writes);
    put_count(row, "procs_total", counts.total);
    put_count(row, "procs_active", counts.active);
    put_count(row, "procs_peak", counts.peak);
}

static void add_process(void *list, pid_t pid)
{
    struct process_status status;

    if (process_read_status(pid, &status) < 0)
        return;

    json_t *process = must_have(json_object());

    put_count(process, "pid", (uint64_t)pid);
    put_count(process, "ppid", (uint64_t)status.parent);
    put(process, "command", table_string(status.command));
    put(process, "state", json_stringn(&status.state, 1));
    put_count(process, "threads", status.threads);
    put_seconds(process, "cpu_s", process_cpu_us(pid));
    put_count(process, "rss_bytes", status.resident_bytes);
    must_succeed(json_array_append_new(list, process));
}

json_t *account_row(const struct rank *rank, enum account_detail detail)
{
    json_t *row = must_have(json_object());
    json_t *limits = must_have(json_object());

    put_rank(row, rank, &rank->task);
    put(row, "state", json_string(state_of(rank)));
    if (rank->phase == RANK_OVER)
        put_count(row, "exit_code", account_exit_code(rank));
    if (rank->cause)
        put(row, "cause", table_string(rank->cause));
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        if (limits_have(&rank->limits, limit))
            put(limits, limit_name(limit), json_string(limit_format(&rank->limits, limit).text));
    }
    put(row, "limits", limits);
    if (detail == ACCOUNT_USAGE && rank->counts)
        put_usage(row, rank);
    if (detail == ACCOUNT_PROCESSES) {
        json_t *processes = must_have(json_array());

        cgroup_for_each_process(rank->group.tree, add_process, processes);
        put(row, "processes", processes);
    }
    return row;
}
