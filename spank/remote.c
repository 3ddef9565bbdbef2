#include "spank/remote.h"

#include "common/local.h"
#include "common/process.h"
#include "common/text.h"
#include "spank/berth.h"
#include "spank/compat.h"
#include "spank/launch.h"
#include "spank/settings.h"
#include "spank/ward.h"

#include <signal.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PROMPT_EXIT_MS = 100, /* an agent that takes longer is staying on for other nodes */
    LINGER_CHECK_MS = 1000,
    LINGER_CHECKS_PER_QUERY = 30,
};

static struct {
    bool wanted;
    uint32_t job;
    uint32_t step;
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
    setup->version = CONTROL_VERSION;
    setup->role = CONTROL_NODE;
    setup->local_count = remote.local_count;
    for (uint32_t local = 0; local < remote.local_count; local++)
        spank_get_item(spank, S_JOB_LOCAL_TO_GLOBAL_ID, local, &setup->component_ranks[local]);
    return 0;
}

static uint64_t step_bytes(spank_t spank)
{
    uint64_t megabytes = 0;

    spank_get_item(spank, S_STEP_ALLOC_MEM, &megabytes);
    if (megabytes == 0)
        spank_get_item(spank, S_JOB_ALLOC_MEM, &megabytes);
    return megabytes << 20;
}

static int start_helpers(spank_t spank, struct control_setup *setup, struct charter *charter,
                         struct error *err)
{
    int warden = -1;
    const struct launch_plan plan = {AGENT_PATH, "node",         remote.job, remote.step,     true,
                                     setup,      sizeof(*setup), &warden,    setup->contained};
    char follow[2];

    if (setup->contained) {
        get_variable(spank, LAUNCH_FOLLOW_VARIABLE, follow, sizeof(follow));
        charter->follow = follow[0];
        charter->job = remote.job;
        charter->step = remote.step;
        charter->local_count = remote.local_count;
        charter->step_bytes = step_bytes(spank);
        warden = ward_start(charter, err);
        if (warden < 0)
            return -1;
    }

    int result = launch_start(&remote.agent, &plan, err);

    if (warden >= 0)
        close(warden);
    return result;
}

/* Not in user_init: with SlurmdParameters=contain_spank, that runs in a short-lived clone. */
void remote_start(spank_t spank, int argc, char *argv[])
{
    static struct control_setup setup;
    static struct charter charter;
    struct settings site;
    char mpi_type[16];
    bool site_is_valid = settings_read(argc, argv, &site, &remote.trouble) == 0;

    get_variable(spank, "SLURM_MPI_TYPE", mpi_type, sizeof(mpi_type));
    get_variable(spank, LAUNCH_LIMITS_VARIABLE, charter.asked.text, sizeof(charter.asked.text));
    spank_get_item(spank, S_JOB_ID, &remote.job);
    spank_get_item(spank, S_JOB_STEPID, &remote.step);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &remote.local_count);
    setup.site = site.agent;
    setup.serves_pmgr = launch_serves(mpi_type);
    setup.contained = charter.asked.text[0] || site.contain.always;
    charter.policy = site.contain;
    /* A batch script or salloc's shell may have the variables, for the steps that it starts. */
    remote.wanted =
        (setup.serves_pmgr || setup.contained) && remote.step <= SLURM_MAX_NORMAL_STEP_ID;
    remote.started = remote.wanted && site_is_valid &&
                     describe_step(spank, &setup, &remote.trouble) == 0 &&
                     start_helpers(spank, &setup, &charter, &remote.trouble) == 0;
    spank_unsetenv(spank, LAUNCH_TICKET_VARIABLE);
    spank_unsetenv(spank, LAUNCH_LIMITS_VARIABLE);
    spank_unsetenv(spank, LAUNCH_FOLLOW_VARIABLE);
}

void remote_task_forked(void)
{
    if (remote.started && !remote.charged)
        berth_take(remote.agent.pid);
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
    if (launch_ask(&remote.agent, task, sizeof(*task), answer, sizeof(*answer)) < 0)
        return error_set(&answer->message, "the node's agent died or does not answer. Ask your "
                                           "admin to check " AGENT_PATH " there");
    memset(answer->message.text + sizeof(answer->message.text) - 2, 0, 2);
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
        if (ward_enrol(&task, &answer.message) == 0)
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

static bool move_agent_out(void)
{
    struct process_status status;

    cgroup_leave_job(remote.agent.pid);
    return process_read_status(remote.agent.pid, &status) == 0 && !status.is_exiting;
}

/* Slurm removes the step's cgroups next, and cannot while the agent is in them. */
static void vacate_step(void)
{
    if (remote.agent.pid != 0 &&
        (launch_await_exit(&remote.agent, PROMPT_EXIT_MS) || !move_agent_out()))
        launch_stop(&remote.agent);
    berth_give_up();
}

void remote_task_exited(spank_t spank)
{
    if (!remote.wanted)
        return;

    struct control_task task = describe_task(spank, CONTROL_EXIT);

    /* The tree cannot miss a node that never joined it, and the other nodes would wait. */
    if (remote.exited_count++ == 0 && !agent_joined_tree())
        compat_kill_step(remote.job, remote.step);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &task.status);
    ward_task_exited(&task);
    if (remote.agent.pid != 0 && local_send(remote.agent.control, &task, sizeof(task), NULL, 0) < 0)
        launch_stop(&remote.agent);
    if (remote.exited_count < remote.local_count)
        return;
    ward_stop();
    vacate_step();
}

static bool is_stopped(pid_t pid)
{
    struct process_status status;

    return process_read_status(pid, &status) == 0 && status.state == 'T';
}

/* srun has had this node's output and exit codes by now, so waiting here holds nothing up. */
void remote_stop(void)
{
    ward_stop();
    if (!remote.started)
        return;
    shutdown(remote.agent.control, SHUT_WR);
    for (unsigned checks = 1; remote.agent.pid != 0; checks++) {
        if (launch_await_exit(&remote.agent, LINGER_CHECK_MS) || is_stopped(remote.agent.pid) ||
            (checks % LINGER_CHECKS_PER_QUERY == 0 && compat_job_is_over(remote.job)))
            launch_stop(&remote.agent);
    }
    berth_give_up();
    close(remote.agent.control);
    remote.started = false;
}
