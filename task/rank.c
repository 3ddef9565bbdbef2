#include "task/rank.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/process.h"
#include "common/table.h"
#include "common/text.h"
#include "task/account.h"
#include "task/bounds.h"
#include "task/census.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LISTED_MAX = 6,
    CANCEL_LASTS_S = 300, /* longer than sites leave between SIGTERM and SIGKILL */
};

struct rank_label rank_label_process(const struct rank *rank, const struct process *process)
{
    struct rank_label label;
    char command[4 * PROBE_COMMAND_SIZE + 1];

    text_escape(command, sizeof(command), process->command, strlen(process->command));
    snprintf(label.text, sizeof(label.text), "%s %s, pid %d",
             process->pid == rank->task.pid ? "task" : "child", command, process->pid);
    return label;
}

[[gnu::format(printf, 3, 0)]]
static void write_line(const struct rank *rank, struct error *line, const char *format,
                       va_list args)
{
    int used = snprintf(line->text, sizeof(line->text), "rank %u on %s: ", rank->number,
                        rank->warden->node);

    vsnprintf(line->text + used, sizeof(line->text) - (size_t)used, format, args);
}

void rank_notice(struct rank *rank, const char *format, ...)
{
    struct error line;
    va_list args;

    va_start(args, format);
    write_line(rank, &line, format, args);
    va_end(args);
    herald_send(rank->warden->herald,
                &(struct bulletin){BULLETIN_NOTICE, rank->number, .text = line.text});
}

void rank_fail(struct rank *rank, enum bulletin_kind kind, uint8_t exit_code,
               const struct process *culprit, const char *format, ...)
{
    struct error line;
    va_list args;

    if (rank->has_verdict)
        return;
    va_start(args, format);
    write_line(rank, &line, format, args);
    va_end(args);
    rank->has_verdict = true;
    rank->exit_code = exit_code;
    rank->cause = must_have(strdup(line.text));
    if (kind != BULLETIN_PARDONED)
        account_tell(
            rank, BULLETIN_MILESTONE, "failed", 0, culprit,
            json_pack("{si so}", "exit_code", exit_code, "cause", table_string(line.text)));
    herald_send(rank->warden->herald, &(struct bulletin){kind, rank->number, exit_code,
                                                         clock_read_us(CLOCK_REALTIME), line.text});
}

static void note_arrival(struct rank *rank, enum rank_phase phase)
{
    struct warden *warden = rank->warden;

    if (rank->phase == RANK_AWAITED && ++warden->arrived_count == warden->charter.local_count)
        herald_send(warden->herald,
                    &(struct bulletin){BULLETIN_READY, .number = warden->arrived_count});
    rank->phase = phase;
}

static void conclude(struct rank *rank)
{
    struct warden *warden = rank->warden;
    bool was_live = rank->phase == RANK_LIVE;

    if (!rank->exited)
        rank->status = SIGKILL;
    if (was_live) {
        bounds_stop(rank);
        event_free(rank->changed);
        event_free(rank->kill_deadline);
        census_forget(warden->census, rank);
    }
    note_arrival(rank, RANK_OVER);
    account_tell(rank, BULLETIN_MILESTONE, "empty", 0, &rank->task, nullptr);
    herald_send_row(
        warden->herald,
        (struct bulletin){BULLETIN_FINAL, rank->number, account_exit_code(rank), 0, nullptr},
        account_row(rank, ACCOUNT_USAGE));
    if (was_live) {
        memory_close(&rank->memory);
        group_destroy(&rank->group);
    }
    if (++warden->over_count == warden->charter.local_count)
        timer_soon(warden->all_over);
}

/* The last record of an empty tree is already on its way. */
static void on_changed(int, short, void *arg)
{
    struct rank *rank = arg;

    if (!group_is_empty(&rank->group))
        return;
    tracer_drain(rank->warden->tracer);
    if (rank->exited || rank->killed)
        conclude(rank);
}

struct listing {
    struct rank *rank;
    const char *event;
    uint32_t count;
    char text[LISTED_MAX * 96];
};

static void list_process(void *arg, pid_t pid)
{
    struct listing *listing = arg;
    const struct process *process = census_find(listing->rank->warden->census, pid);
    struct process_status status;
    struct process found = {.pid = pid};
    size_t used = strlen(listing->text);

    /* One that the census has seen exit is no stray, but it may well be stuck. */
    if (!process && (!listing->rank->killed || process_read_status(pid, &status) < 0))
        return;
    if (!process)
        memcpy(found.command, status.command, sizeof(found.command));
    process = process ? process : &found;
    account_tell(listing->rank, BULLETIN_NOTABLE, listing->event, 0, process, nullptr);
    if (listing->count++ < LISTED_MAX)
        snprintf(listing->text + used, sizeof(listing->text) - used, "%s%s", used ? "; " : "",
                 rank_label_process(listing->rank, process).text);
}

static struct listing list_processes(struct rank *rank, const char *event)
{
    struct listing listing = {.rank = rank, .event = event};

    tracer_drain(rank->warden->tracer);
    cgroup_for_each_process(rank->group.tree, list_process, &listing);
    return listing;
}

static void on_kill_deadline(int, short, void *arg)
{
    struct rank *rank = arg;

    /* Nothing dies in the version 1 freezer. The deadline starts again when Slurm thaws it. */
    if (rank->suspended_by_slurm && !rank->warden->ending)
        return;

    struct listing stuck = list_processes(rank, "unkillable");

    if (stuck.count > 0)
        rank_notice(rank,
                    "%u unkillable after %d s (%s%s). Ask your admin to check the node's file "
                    "systems and devices",
                    stuck.count, CHARTER_KILL_PATIENCE_S, stuck.text,
                    stuck.count > LISTED_MAX ? "; ..." : "");
    conclude(rank);
}

static int contain(struct rank *rank, struct error *err)
{
    struct warden *warden = rank->warden;

    if (!warden->tracer)
        return error_set(err, "%s", warden->trouble.text);
    if (group_create(&rank->group, &warden->ground, rank->local, rank->task.pid, err) < 0 ||
        memory_open(&rank->memory, &rank->group, err) < 0 ||
        tracer_follow(warden->tracer, rank->local, rank->group.tree, rank->task.pid, err) < 0)
        return -1;
    /* Its moves so far were Slurm's and ours. From now on, one is an escape. */
    tracer_drain(warden->tracer);
    rank->counts = tracer_rank(warden->tracer, rank->local);
    return bounds_start(rank, err);
}

int rank_enrol(struct rank *rank, pid_t task, uid_t uid)
{
    struct warden *warden = rank->warden;
    struct error err;

    rank->task.pid = task;
    rank->uid = uid;
    if (contain(rank, &err) < 0) {
        rank_fail(rank, BULLETIN_TROUBLE, 1, &rank->task, "cannot be contained: %s", err.text);
        return -1;
    }
    rank->changed = must_have(event_new(warden->base, rank->group.events,
                                        EV_READ | EV_ET | EV_PERSIST, on_changed, rank));
    must_succeed(event_add(rank->changed, nullptr));
    rank->kill_deadline = timer_new(warden->base, on_kill_deadline, rank);
    census_add_task(warden->census, rank);
    note_arrival(rank, RANK_LIVE);
    return 0;
}

void rank_exited(struct rank *rank, int status)
{
    char fate[64];

    if (rank->exited)
        return;
    rank->exited = true;
    rank->status = status;
    /* The agent may know better what this exit means, so it hears first. */
    herald_send(rank->warden->herald,
                &(struct bulletin){BULLETIN_EXITED, rank->local, (uint32_t)status, 0, nullptr});
    if (rank->phase == RANK_OVER)
        return;
    if (rank->cancelled_us != 0 &&
        clock_now_us() - rank->cancelled_us > CANCEL_LASTS_S * 1000000ULL)
        rank->cancelled_us = 0;
    text_format_status(fate, sizeof(fate), status);

    bool has_failed =
        status != 0 && (rank->phase == RANK_AWAITED ? !rank->warden->ending
                                                    : !rank->killed && rank->cancelled_us == 0);
    /* A task keeps its parent's name until its program is loaded. */
    bool has_begun = rank->phase == RANK_LIVE && strcmp(rank->task.command, "slurmstepd") != 0;

    if (has_failed && !has_begun)
        rank_fail(rank, BULLETIN_FAILED, text_exit_code(status), &rank->task,
                  "%s before it began. Slurm's own message may say why", fate);
    else if (has_failed)
        rank_fail(rank, BULLETIN_FAILED, text_exit_code(status), &rank->task,
                  "%s (%s). Its own output may say why", fate,
                  rank_label_process(rank, &rank->task).text);
    if (rank->phase == RANK_LIVE)
        event_active(rank->changed, EV_READ, 0);
    else
        conclude(rank);
}

int rank_suspend(struct rank *rank, bool suspended)
{
    if (group_freeze(&rank->group, suspended) < 0)
        return -1;
    bounds_review(rank);
    rank->suspended = suspended;
    return 0;
}

static bool asks_to_end(int signal_number)
{
    return signal_number == SIGHUP || signal_number == SIGINT || signal_number == SIGQUIT ||
           signal_number == SIGABRT || signal_number == SIGKILL || signal_number == SIGTERM;
}

struct delivery {
    const struct group *group;
    int signal_number;
};

static void deliver(void *arg, pid_t pid)
{
    const struct delivery *delivery = arg;

    group_signal(delivery->group, pid, delivery->signal_number);
}

/* The tree is frozen meanwhile, so that it does not fork past the list. */
void rank_signal(struct rank *rank, int signal_number)
{
    group_freeze(&rank->group, true);
    cgroup_for_each_process(rank->group.tree, deliver,
                            &(struct delivery){&rank->group, signal_number});
    rank_suspend(rank, rank->suspended && !asks_to_end(signal_number));
}

void rank_signalled_by_slurm(struct rank *rank, int signal_number)
{
    if (asks_to_end(signal_number)) {
        rank->cancelled_us = clock_now_us();
        if (rank->suspended)
            rank_suspend(rank, false);
    } else if (signal_number == SIGTSTP || signal_number == SIGSTOP || signal_number == SIGCONT) {
        if (rank->suspended_by_slurm == (signal_number != SIGCONT))
            return;
        bounds_review(rank);
        rank->suspended_by_slurm = signal_number != SIGCONT;
        if (rank->killed)
            timer_start(rank->kill_deadline, CHARTER_KILL_PATIENCE_S * 1000);
    }
}

void rank_kill(struct rank *rank)
{
    group_kill(&rank->group);
    if (!timer_running(rank->kill_deadline))
        timer_start(rank->kill_deadline, CHARTER_KILL_PATIENCE_S * 1000);
    rank->killed = true;
}

void rank_end(struct rank *rank)
{
    if (rank->phase != RANK_LIVE)
        return;
    if (rank->exited && !rank->killed) {
        struct listing strays = list_processes(rank, "stray");

        if (strays.count > 0)
            rank_notice(rank, "killed %u stray%s that outlived the task (%s%s)", strays.count,
                        strays.count == 1 ? "" : "s", strays.text,
                        strays.count > LISTED_MAX ? "; ..." : "");
    }
    rank_kill(rank);
    event_active(rank->changed, EV_READ, 0);
}
