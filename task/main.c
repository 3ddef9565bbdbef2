/* rigging-warden. rigging.so starts it, with a label for ps that ends in its role. */
#include "common/clock.h"
#include "common/local.h"
#include "common/loop.h"
#include "common/process.h"
#include "common/text.h"
#include "task/census.h"
#include "task/orders.h"
#include "task/rank.h"
#include "task/sentinel.h"
#include "task/trial.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    CONTROL_FD = 0,
    PRIORITY = -20,  /* a limit must hold against a rank that keeps every CPU busy */
    LAUNCH_MS = 100, /* until then it has no priority, so that each enrolled rank starts at once */
    PARTING_TIMEOUT_US = 5000000,
    LAST_SWEEPS = 600, /* a second apart, for the cgroups of unkillable processes */
};

static struct event *control;
static struct event *sentinel;

static void catch_up(struct warden *warden)
{
    if (warden->tracer)
        tracer_drain(warden->tracer);
}

static void end_ranks(struct warden *warden)
{
    catch_up(warden);
    warden->ending = true;
    FOR_EACH_RANK (rank, warden)
        rank_end(rank);
}

static void on_agent_gone(void *warden)
{
    end_ranks(warden);
}

static void on_order(void *arg, const struct order *order)
{
    struct warden *warden = arg;

    catch_up(warden);
    if (order->verb == ORDER_END)
        end_ranks(warden);
    else if (order->verb == ORDER_FOLLOW)
        warden->follow = order->number || warden->charter.follow;
    else
        orders_carry_out(warden, order);
}

static void enrol(struct rank *rank, int socket)
{
    struct ucred task;
    socklen_t length = sizeof(task);
    bool may_go = rank->phase == RANK_AWAITED && !rank->has_verdict && !rank->warden->ending &&
                  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &task, &length) == 0 &&
                  task.pid > 0 && rank_enrol(rank, task.pid, task.uid) == 0;
    uint8_t answer = may_go ? CHARTER_GO : CHARTER_STOP;

    send(socket, &answer, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Strays live until here, as they do without us: a task's epilog may still want them. */
static void collect(struct rank *rank, int status)
{
    struct warden *warden = rank->warden;

    if (rank->collected)
        return;
    catch_up(warden);
    rank->collected = true;
    rank_exited(rank, status);
    if (++warden->collected_count == warden->charter.local_count)
        end_ranks(warden);
}

static void on_task(struct warden *warden, const struct charter_task *task, int socket)
{
    struct rank *rank = &warden->ranks[task->local];

    if (!warden->node[0])
        text_escape(warden->node, sizeof(warden->node), task->node,
                    strnlen(task->node, sizeof(task->node)));
    if (rank->phase == RANK_AWAITED)
        rank->number = task->rank;
    if (task->event == CHARTER_ENROL)
        enrol(rank, socket);
    else
        collect(rank, task->status);
}

static void on_control(int, short, void *arg)
{
    struct warden *warden = arg;
    struct charter_task task;
    int socket = -1;
    ssize_t length = local_receive(CONTROL_FD, &task, sizeof(task), &socket, 1, MSG_DONTWAIT);

    if (length == sizeof(task) && task.local < warden->charter.local_count)
        on_task(warden, &task, socket);
    if (socket >= 0)
        close(socket);
    if (length > 0 || (length < 0 && errno == EAGAIN))
        return;
    event_del(control);
    end_ranks(warden);
    FOR_EACH_RANK (rank, warden) {
        if (rank->phase == RANK_AWAITED && ++warden->over_count == warden->charter.local_count)
            timer_soon(warden->all_over);
    }
}

/* As Slurm would: SIGKILL goes to every process, and the others to the task. */
static void on_sentinel(int fd, short, void *arg)
{
    struct warden *warden = arg;
    uint8_t signal_number = 0;

    if (recv(fd, &signal_number, 1, 0) != 1) {
        signal_number = SIGKILL;
        event_del(sentinel);
    }
    FOR_EACH_RANK (rank, warden) {
        if (rank->phase != RANK_LIVE || !rank->group.is_hidden)
            continue;
        rank_signalled_by_slurm(rank, signal_number);
        if (signal_number == SIGKILL)
            rank_kill(rank);
        else if (!rank->exited)
            group_signal(&rank->group, rank->task.pid, signal_number);
    }
}

static void on_all_over(int, short, void *arg)
{
    static uint64_t deadline_us;
    struct warden *warden = arg;

    if (deadline_us == 0) {
        deadline_us = clock_now_us() + PARTING_TIMEOUT_US;
        herald_send(warden->herald, &(struct bulletin){.kind = BULLETIN_DONE});
    }
    if (herald_is_behind(warden->herald) && clock_now_us() < deadline_us)
        timer_start(warden->all_over, 1);
    else
        event_base_loopbreak(warden->base);
}

static void on_terminate(int, short, void *arg)
{
    struct warden *warden = arg;

    FOR_EACH_RANK (rank, warden) {
        if (rank->phase == RANK_LIVE)
            rank_fail(rank, BULLETIN_TROUBLE, 1, &rank->task,
                      "its warden was told to stop. Ask your admin why");
    }
    end_ranks(warden);
}

static void on_launched(int, short, void *)
{
    setpriority(PRIO_PROCESS, 0, PRIORITY);
}

static void prepare(struct warden *warden, int ledger)
{
    const struct charter *charter = &warden->charter;
    struct error *err = &warden->trouble;
    struct limits asked = {};

    if (ground_open(&warden->ground, charter->job, charter->step, ledger, err) < 0 ||
        limits_parse(charter->asked.text, &asked, err) < 0 ||
        limits_grant(&charter->policy, &asked, &warden->limits, err) < 0)
        return;

    const struct tracer_setup setup = {charter->local_count, charter->stepd,
                                       warden->ground.v1_memory_id};

    warden->tracer = tracer_create(warden->base, &setup, &census_ops, warden->census, err);
}

static void run(struct warden *warden, const int fds[CHARTER_FDS])
{
    static const struct herald_ops ops = {on_order, on_agent_gone};

    warden->base = must_have(event_base_new());
    warden->follow = warden->charter.follow;
    warden->ranks = must_allocate(warden->charter.local_count, sizeof(*warden->ranks));
    FOR_EACH_RANK (rank, warden) {
        rank->warden = warden;
        rank->local = (uint32_t)(rank - warden->ranks);
    }
    warden->herald = herald_create(warden->base, fds[CHARTER_FD_AGENT], &ops, warden);
    warden->census = census_create(warden);
    warden->all_over = timer_new(warden->base, on_all_over, warden);
    must_succeed(
        event_add(must_have(evsignal_new(warden->base, SIGTERM, on_terminate, warden)), nullptr));
    prepare(warden, fds[CHARTER_FD_LEDGER]);
    timer_start(timer_new(warden->base, on_launched, nullptr), LAUNCH_MS);
    control = watch_readable(warden->base, CONTROL_FD, on_control, warden);
    if (fds[CHARTER_FD_SENTINEL] >= 0)
        sentinel = watch_readable(warden->base, fds[CHARTER_FD_SENTINEL], on_sentinel, warden);
    event_base_dispatch(warden->base);
}

int main(int argc, char *argv[])
{
    static struct warden warden;
    struct charter *charter = &warden.charter;
    int fds[CHARTER_FDS];

    if (argc == 2 && strstr(argv[1], "sentinel]"))
        return sentinel_run();
    if (argc == 2 && strcmp(argv[1], "[trial]") == 0)
        return trial_run();
    if (local_receive(CONTROL_FD, charter, sizeof(*charter), fds, CHARTER_FDS, MSG_TRUNC) !=
            sizeof(*charter) ||
        charter->version != CHARTER_VERSION) {
        fputs("rigging-warden is started by the rigging.so of the same release, not by hand\n",
              stderr);
        return EXIT_FAILURE;
    }
    /* Slurm kills what is in the job's cgroups, and the warden must be the last to go. */
    cgroup_leave_job(getpid());
    if (chdir("/") < 0)
        return EXIT_FAILURE;
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    process_allow_descriptors();
    run(&warden, fds);

    bool is_clear = ledger_sweep(fds[CHARTER_FD_LEDGER], 0);

    close(CONTROL_FD);
    for (int sweeps = 0; !is_clear && sweeps < LAST_SWEEPS; sweeps++) {
        sleep(1);
        is_clear = ledger_sweep(fds[CHARTER_FD_LEDGER], 0);
    }
    return EXIT_SUCCESS;
}
