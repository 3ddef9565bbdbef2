/* rigging-agent. rigging.so starts it; its arguments only label it in ps. */
#include "common/local.h"
#include "common/must.h"
#include "common/process.h"
#include "mpi/agent/agent.h"
#include "mpi/pmgr/gate.h"
#include "mpi/world/scratch.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ROOT_DESCRIPTORS_MIN = 64
};

static void lift_inherited_limits(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    /* slurmstepd is exempt from the OOM killer, and a job's data must not be. */
    if (fd >= 0) {
        dprintf(fd, "0");
        close(fd);
    }
    process_allow_descriptors();
}

/*
 * This is done here and not before exec, because a process that changes its user cannot be traced.
 * The user could otherwise run code in it, outside the limits that Slurm puts on the step's tasks.
 */
static int become(uid_t uid, gid_t gid)
{
    if (geteuid() == uid)
        return 0;
    if (setgroups(0, nullptr) < 0 || setresgid(gid, gid, gid) < 0)
        return -1;
    return setresuid(uid, uid, uid);
}

/* A shortage makes callers wait for earlier ones to leave; below this, they would wait in vain. */
static bool refuse_few_descriptors(void)
{
    struct control_report refusal = {.outcome = CONTROL_FAILED};
    long limit = sysconf(_SC_OPEN_MAX);

    if (limit >= ROOT_DESCRIPTORS_MIN)
        return false;
    error_set(&refusal.message,
              "the agent beside srun needs %d descriptors, and may have %ld. Raise ulimit -Hn",
              ROOT_DESCRIPTORS_MIN, limit);
    local_send(AGENT_CONTROL_FD, &refusal, sizeof(refusal), nullptr, 0);
    return true;
}

int main(void)
{
    static struct control_setup setup;
    int fds[CONTROL_ROOT_FDS];

    if (local_receive(AGENT_CONTROL_FD, &setup, sizeof(setup), fds, CONTROL_ROOT_FDS, MSG_TRUNC) !=
            sizeof(setup) ||
        setup.version != CONTROL_VERSION) {
        fputs("rigging-agent is started by the rigging.so of the same release, not by hand\n",
              stderr);
        return EXIT_FAILURE;
    }
    lift_inherited_limits();
    if (setup.role == CONTROL_ROOT && refuse_few_descriptors())
        return EXIT_FAILURE;

    int pmgr_socket =
        setup.role == CONTROL_NODE && setup.mpi != CONTROL_MPI_NONE ? gate_prepare_socket() : -1;

    if (chdir("/") < 0 || become(setup.uid, setup.gid) < 0)
        return EXIT_FAILURE;
    if (setup.role == CONTROL_SWEEP) {
        scratch_remove(setup.scratch);
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct event_base *base = must_have(event_base_new());

    if (setup.role == CONTROL_ROOT)
        root_run(base, &setup, fds);
    else
        node_run(base, &setup, pmgr_socket, fds[0]);
    event_base_free(base);
    return EXIT_SUCCESS;
}
