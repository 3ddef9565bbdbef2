#include "spank/ward.h"

#include "common/local.h"
#include "spank/launch.h"
#include "task/ledger.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define WARDEN_PATH LIBEXEC_DIR "/rigging-warden"

enum {
    KILL_PATIENCE_MS = CHARTER_KILL_PATIENCE_S * 1000,
    FINISH_TIMEOUT_MS = 2 * KILL_PATIENCE_MS,
};

static struct {
    bool started;
    struct launch warden;
    struct launch sentinel;
    int ledger;
} ward;

/* If Slurm tracks the step by version 2 cgroups, slurmstepd is already in one of this name. */
static bool needs_sentinel(void)
{
    struct cgroup_place own;

    return cgroup_find(getpid(), CGROUP_V2, &own) == 0 && strcmp(basename(own.path), "slurm") == 0;
}

static int launch_both(const struct charter *charter, int agent, struct error *err)
{
    struct launch_plan plan = {
        .path = WARDEN_PATH, .role = "sentinel", .job = charter->job, .step = charter->step};
    bool has_sentinel = needs_sentinel();

    if (has_sentinel && launch_start(&ward.sentinel, &plan, err) < 0)
        return -1;

    const int fds[CHARTER_FDS] = {agent, ward.ledger, ward.sentinel.control};

    plan.role = "node";
    plan.detached = true;
    plan.setup = charter;
    plan.setup_size = sizeof(*charter);
    plan.fds = fds;
    plan.fd_count = has_sentinel ? CHARTER_FDS : CHARTER_FD_SENTINEL;

    int result = launch_start(&ward.warden, &plan, err);

    if (has_sentinel)
        close(ward.sentinel.control);
    return result;
}

int ward_start(struct charter *charter, struct error *err)
{
    int pair[2];

    charter->version = CHARTER_VERSION;
    charter->stepd = getpid();
    ward.ledger = ledger_create();
    if (ward.ledger < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot prepare for the warden: %m");
    ward.started = launch_both(charter, pair[1], err) == 0;
    close(pair[1]);
    if (ward.started)
        return pair[0];
    launch_stop(&ward.sentinel);
    close(pair[0]);
    close(ward.ledger);
    return -1;
}

static struct charter_task describe(const struct control_task *task, enum charter_event event)
{
    struct charter_task message = {event, task->local, task->rank, task->status, ""};

    memcpy(message.node, task->node, sizeof(message.node));
    return message;
}

int ward_enrol(const struct control_task *task, struct error *err)
{
    const struct charter_task message = describe(task, CHARTER_ENROL);
    uint8_t answer = CHARTER_STOP;

    if (!ward.started)
        return 0;
    if (launch_ask(&ward.warden, &message, sizeof(message), &answer, sizeof(answer), nullptr) < 0)
        return error_set(
            err, "the node's warden died or does not answer. Ask your admin to check " WARDEN_PATH
                 " there");
    err->text[0] = '\0';
    return answer == CHARTER_GO ? 0 : -1;
}

void ward_task_exited(const struct control_task *task)
{
    const struct charter_task message = describe(task, CHARTER_EXIT);

    if (ward.started &&
        local_send(ward.warden.control, &message, sizeof(message), nullptr, 0) < 0 &&
        !launch_await_exit(&ward.warden, 0))
        launch_stop(&ward.warden);
}

void ward_stop(void)
{
    if (!ward.started)
        return;
    ward.started = false;
    shutdown(ward.warden.control, SHUT_WR);
    /* One that has hung up may stay to remove the cgroup of an unkillable process. */
    if (!launch_await_exit(&ward.warden, FINISH_TIMEOUT_MS))
        launch_stop(&ward.warden);
    launch_stop(&ward.sentinel);
    ledger_sweep(ward.ledger, KILL_PATIENCE_MS);
    if (ward.warden.pid != 0)
        close(ward.warden.process);
    close(ward.warden.control);
    close(ward.ledger);
}
