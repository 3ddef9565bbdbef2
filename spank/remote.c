#include "spank/remote.h"

#include "common/local.h"
#include "common/text.h"
#include "spank/cgroup.h"
#include "spank/compat.h"
#include "spank/launch.h"
#include "spank/settings.h"

#include <signal.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TASK_START_TIMEOUT_MS = 60000,
    PROMPT_EXIT_MS = 100, /* an agent that takes longer is staying on for other nodes */
    LINGER_CHECK_MS = 1000,
    LINGER_CHECKS_PER_QUERY = 30,
};

static struct {
    bool wanted;
    struct launch agent;
    bool started;
    struct error trouble; /* if not started, why not */
    uint32_t local_count;
    uint32_t exited_count;
    bool charged;
} remote;

/* A variable that is unset or too long reads as "". */
static void get_variable(spank_t spank, const char *name, char *value, size_t size)
{
    if (spank_getenv(spank, name, value, (int)size) != ESPANK_SUCCESS)
        value[0] = '\0';
}

static int describe_step(spank_t spank, struct control_setup *setup, struct error *err)
{
    get_variable(spank, "SLURM_SRUN_COMM_HOST", setup->root_host, sizeof(setup->root_host));
    get_variable(spank, LAUNCH_TICKET_VARIABLE, setup->ticket, sizeof(setup->ticket));
    get_variable(spank, "SLURM_STEP_NUM_NODES", setup->nodes, sizeof(setup->nodes));
    get_variable(spank, "SLURM_STEP_NUM_TASKS", setup->ranks, sizeof(setup->ranks));
    if (spank_get_item(spank, S_JOB_UID, &setup->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &setup->gid) != ESPANK_SUCCESS)
        return error_set(err, "Slurm does not say whose step this is");
    if (remote.local_count > CONTROL_LOCAL_RANKS_MAX)
        return error_set(err, "%u ranks on one node are past the limit of %d. Use more nodes",
                         remote.local_count, CONTROL_LOCAL_RANKS_MAX);
    setup->role = CONTROL_NODE;
    setup->local_count = remote.local_count;
    for (uint32_t local = 0; local < remote.local_count; local++)
        spank_get_item(spank, S_JOB_LOCAL_TO_GLOBAL_ID, local, &setup->component_ranks[local]);
    return 0;
}

/* Not in user_init: with SlurmdParameters=contain_spank, that runs in a short-lived clone. */
void remote_start(spank_t spank, int argc, char *argv[])
{
    static struct control_setup setup;
    char mpi_type[16];

    get_variable(spank, "SLURM_MPI_TYPE", mpi_type, sizeof(mpi_type));
    spank_get_item(spank, S_JOB_ID, &remote.agent.job);
    spank_get_item(spank, S_JOB_STEPID, &remote.agent.step);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &remote.local_count);
    /* A batch script or salloc's shell may have the variable, for the steps that it starts. */
    remote.wanted = launch_serves(mpi_type) && remote.agent.step <= SLURM_MAX_NORMAL_STEP_ID;
    remote.started = remote.wanted &&
                     settings_read_site(argc, argv, &setup.site, &remote.trouble) == 0 &&
                     describe_step(spank, &setup, &remote.trouble) == 0 &&
                     launch_start(&remote.agent, &setup, -1, &remote.trouble) == 0;
    spank_unsetenv(spank, LAUNCH_TICKET_VARIABLE);
}

void remote_task_forked(void)
{
    if (remote.started && !remote.charged)
        cgroup_charge_to_step(remote.agent.pid);
    remote.charged = true;
}

/* Slurm sets these two variables afresh just before both task_init and task_exit. */
static struct control_task describe_task(spank_t spank, enum control_event event)
{
    struct control_task task;
    char rank[16];
    int local = 0;

    memset(&task, 0, sizeof(task));
    task.event = event;
    spank_get_item(spank, S_TASK_ID, &local);
    task.local = (uint32_t)local;
    get_variable(spank, "SLURM_PROCID", rank, sizeof(rank));
    text_parse_number(rank, 0, UINT32_MAX, &task.rank);
    get_variable(spank, "SLURMD_NODENAME", task.node, sizeof(task.node));
    return task;
}

static int ask_agent(const struct control_task *task, struct control_report *answer)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(&answer->message, "cannot make a socket pair: %m");

    int result = local_send(remote.agent.control, task, sizeof(*task), &pair[1], 1);

    close(pair[1]);
    if (result == 0)
        result = launch_hear(pair[0], answer, TASK_START_TIMEOUT_MS);
    close(pair[0]);
    if (result < 0)
        return error_set(&answer->message, "the node's agent died or does not answer. Ask your "
                                           "admin to check " AGENT_PATH " there");
    return answer->outcome == CONTROL_READY ? 0 : -1;
}

static void set_environment(spank_t spank, char *variables)
{
    for (char *name = variables, *next = NULL; *name; name = next) {
        char *equals = strchr(name, '=');
        bool is_default = name[0] == '?';

        next = name + strlen(name) + 1;
        if (equals) {
            *equals = '\0';
            spank_setenv(spank, name + is_default, equals + 1, !is_default);
        }
    }
}

int remote_task_start(spank_t spank)
{
    if (!remote.wanted)
        return 0;

    struct control_task task = describe_task(spank, CONTROL_START);
    struct control_report answer = {.message = remote.trouble};

    task.pid = getpid();
    if (remote.started && ask_agent(&task, &answer) == 0) {
        set_environment(spank, answer.message.text);
        return 0;
    }
    /* No text means that the step is already failing and srun has said why: go like the others. */
    if (!answer.message.text[0])
        raise(SIGKILL);
    slurm_error("rigging: rank %u on %s cannot start: %s", task.rank, task.node,
                answer.message.text);
    return -1;
}

/* Only a peek: reading the message would close the sockets that it keeps open. */
static bool agent_joined_tree(void)
{
    char byte = 0;

    return remote.started && recv(remote.agent.control, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

void remote_task_exited(spank_t spank)
{
    if (!remote.wanted)
        return;

    struct control_task task = describe_task(spank, CONTROL_EXIT);

    /* The tree cannot miss a node that never joined it, and the other nodes would wait. */
    if (remote.exited_count++ == 0 && !agent_joined_tree())
        compat_kill_step(remote.agent.job, remote.agent.step);
    if (remote.agent.pid == 0)
        return;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &task.status);
    if (local_send(remote.agent.control, &task, sizeof(task), NULL, 0) < 0)
        launch_stop(&remote.agent);
    if (remote.agent.pid == 0 || remote.exited_count < remote.local_count)
        return;
    /* Slurm removes the step's cgroups next, and cannot while the agent is in them. */
    if (launch_await_exit(&remote.agent, PROMPT_EXIT_MS) ||
        (!cgroup_release_from_step(remote.agent.pid) &&
         launch_await_exit(&remote.agent, LINGER_CHECK_MS)))
        launch_stop(&remote.agent);
}

static bool is_stopped(pid_t pid)
{
    siginfo_t change = {0};

    return waitid(P_PID, (id_t)pid, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           change.si_pid == pid;
}

/* srun has had this node's output and exit codes by now, so waiting here holds nothing up. */
void remote_stop(void)
{
    if (!remote.started)
        return;
    shutdown(remote.agent.control, SHUT_WR);
    for (unsigned checks = 1; remote.agent.pid != 0; checks++) {
        if (launch_await_exit(&remote.agent, LINGER_CHECK_MS) || is_stopped(remote.agent.pid) ||
            (checks % LINGER_CHECKS_PER_QUERY == 0 && compat_job_is_over(remote.agent.job)))
            launch_stop(&remote.agent);
    }
    close(remote.agent.control);
    remote.started = false;
}
