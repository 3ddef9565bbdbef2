#include "spank/vigil.h"

#include "common/process.h"
#include "spank/berth.h"
#include "spank/compat.h"

#include <fcntl.h>
#include <unistd.h>

#define KEEPER_PATH LIBEXEC_DIR "/rigging-keeper"

enum {
    SWEEP_TIMEOUT_MS = 5000,
    SWEEP_TRIES = 5, /* Slurm may be killing whatever is in the step */
    CHECK_MS = 1000,
    CHECKS_PER_QUERY = 30,
};

static bool is_stopped(pid_t pid)
{
    struct process_status status;

    return process_read_status(pid, &status) == 0 && status.state == 'T';
}

/* It is the user's to fill, so root does not walk it. */
static void sweep_scratch(struct vigil *vigil)
{
    struct control_setup *setup = &vigil->setup;
    const struct launch_plan plan = {AGENT_PATH,     "sweep", vigil->job, vigil->step, false, setup,
                                     sizeof(*setup), nullptr, 0};
    struct launch sweeper = {};
    struct error unused;
    bool has_ended = true;

    setup->role = CONTROL_SWEEP;
    for (int tries = 0; has_ended && tries < SWEEP_TRIES; tries++) {
        if (faccessat(AT_FDCWD, setup->scratch, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
            return;
        if (launch_start(&sweeper, &plan, &unused) < 0)
            continue;
        has_ended = launch_await_exit(&sweeper, SWEEP_TIMEOUT_MS);
        launch_stop(&sweeper);
        close(sweeper.control);
    }
}

void vigil_keep(struct vigil *vigil)
{
    struct launch *agent = &vigil->agent;

    for (unsigned checks = 1; agent->pid != 0; checks++) {
        if (launch_await_exit(agent, CHECK_MS) || is_stopped(agent->pid) ||
            (checks % CHECKS_PER_QUERY == 0 && compat_job_is_over(vigil->job)))
            launch_stop(agent);
    }
    sweep_scratch(vigil);
    close(agent->control);
}

int vigil_hand_over(struct vigil *vigil, struct error *err)
{
    const int fds[VIGIL_FDS] = {vigil->agent.process, vigil->agent.control};
    const struct launch_plan plan = {KEEPER_PATH, "node",         vigil->job, vigil->step, true,
                                     vigil,       sizeof(*vigil), fds,        VIGIL_FDS};
    struct launch keeper = {};

    if (launch_start(&keeper, &plan, err) < 0) {
        launch_stop(&vigil->agent);
        vigil_keep(vigil);
        return -1;
    }
    berth_vacate(keeper.pid);
    close(keeper.process);
    close(keeper.control);
    close(vigil->agent.process);
    close(vigil->agent.control);
    return 0;
}
