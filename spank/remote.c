#include "spank/remote.h"

#include "common/array.h"
#include "common/local.h"
#include "common/text.h"
#include "mpi/impi/duct.h"
#include "spank/application.h"
#include "spank/berth.h"
#include "spank/compat.h"
#include "spank/fabric.h"
#include "spank/foresight.h"
#include "spank/launch.h"
#include "spank/settings.h"
#include "spank/vigil.h"
#include "spank/ward.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    VARIABLE_MAX = 128 * 1024,          /* the kernel's limit */
    MUSTER_TIMEOUT_MS = 60 * 60 * 1000, /* another node may be in a long prolog */
};

#define SCRATCH_HOME "/dev/shm"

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
    bool is_refused; /* by srun, which has said why */
    struct settings site;
    bool reports_fabric;
    struct stat scratch_home;
} remote;

static struct control_setup setup;

/* A variable that is unset or too long reads as "". */
static void get_variable(spank_t spank, const char *name, char *value, size_t size)
{
    if (spank_getenv(spank, name, value, (int)size) != ESPANK_SUCCESS)
        value[0] = '\0';
}

static int describe_step(spank_t spank, struct error *err)
{
    uint64_t secret = 0;

    get_variable(spank, "SLURM_SRUN_COMM_HOST", setup.root_host, sizeof(setup.root_host));
    get_variable(spank, LAUNCH_TICKET_VARIABLE, setup.ticket, sizeof(setup.ticket));
    get_variable(spank, "SLURM_STEP_NUM_NODES", setup.nodes, sizeof(setup.nodes));
    get_variable(spank, "SLURM_STEP_NUM_TASKS", setup.ranks, sizeof(setup.ranks));
    get_variable(spank, "SLURM_CPUS_PER_TASK", setup.cpus_per_task, sizeof(setup.cpus_per_task));
    get_variable(spank, "SLURM_JOB_CPUS_PER_NODE", setup.job_cpus, sizeof(setup.job_cpus));
    if (getentropy(&secret, sizeof(secret)) < 0 || stat(SCRATCH_HOME, &remote.scratch_home) < 0)
        return error_set(err, "cannot name the step's directory: %m");
    snprintf(setup.scratch, sizeof(setup.scratch), SCRATCH_HOME "/rigging.%u.%u.%016" PRIx64,
             remote.job, remote.step, secret);
    if (spank_get_item(spank, S_JOB_UID, &setup.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &setup.gid) != ESPANK_SUCCESS)
        return error_set(err, "Slurm does not say whose step this is");
    if (remote.local_count > CONTROL_LOCAL_RANKS_MAX)
        return error_set(err, "%u ranks on one node are past the limit of %d. Use more nodes",
                         remote.local_count, CONTROL_LOCAL_RANKS_MAX);
    setup.version = CONTROL_VERSION;
    setup.role = CONTROL_NODE;
    setup.local_count = remote.local_count;
    for (uint32_t local = 0; local < remote.local_count; local++)
        spank_get_item(spank, S_JOB_LOCAL_TO_GLOBAL_ID, local, &setup.component_ranks[local]);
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

static int start_helpers(spank_t spank, struct charter *charter, struct error *err)
{
    int warden = -1;
    const struct launch_plan plan = {AGENT_PATH, "node",        remote.job, remote.step,    true,
                                     &setup,     sizeof(setup), &warden,    setup.contained};

    if (setup.contained) {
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

static bool take_flag(spank_t spank, const char *name)
{
    char value[2];

    get_variable(spank, name, value, sizeof(value));
    spank_unsetenv(spank, name);
    return value[0];
}

/* A batch script has no srun to ask for the sweeper's verdicts, and no agent to object through. */
static void check_fabric(spank_t spank)
{
    bool is_batch = remote.step == SLURM_BATCH_SCRIPT;
    bool is_work = is_batch || remote.step <= SLURM_MAX_NORMAL_STEP_ID;
    bool is_required = take_flag(spank, LAUNCH_REQUIRE_VARIABLE) && is_work;

    remote.reports_fabric = take_flag(spank, LAUNCH_REPORT_VARIABLE) && is_work;
    setup.is_mustered = is_required && !is_batch;
    remote.agent.patience_ms = setup.is_mustered ? MUSTER_TIMEOUT_MS : 0;
    if (is_required && fabric_require_node(remote.job, &remote.site, &setup.objection) == 0 &&
        is_batch)
        fabric_require_job(remote.job, CHECK_WHOLE_JOB, &setup.objection);
}

/* The root agent has the deadline for the other clients. */
static void take_impi(spank_t spank)
{
    char value[sizeof(setup.impi.interface) + 1];

    get_variable(spank, LAUNCH_IMPI_VARIABLE, value, sizeof(value));
    spank_unsetenv(spank, LAUNCH_IMPI_VARIABLE);
    setup.has_impi = value[0];
    setup.impi.leaves_mpi_alone = value[0] == '-';
    /* A step that a joined rank starts is not in its world. */
    spank_unsetenv(spank, DUCT_VARIABLE);
    if (!setup.has_impi)
        return;
    TEXT_APPEND(setup.impi.interface, "%s", value + 1);
    remote.agent.patience_ms = -1;
}

/* Not in user_init: with SlurmdParameters=contain_spank, that runs in a short-lived clone. */
void remote_start(spank_t spank, int argc, char *argv[])
{
    static struct charter charter;
    char mpi_type[16];
    bool site_is_valid = settings_read(argc, argv, &remote.site, &remote.trouble) == 0;

    remote.is_refused = take_flag(spank, LAUNCH_REFUSAL_VARIABLE);
    if (remote.is_refused)
        return;
    get_variable(spank, "SLURM_MPI_TYPE", mpi_type, sizeof(mpi_type));
    get_variable(spank, LAUNCH_LIMITS_VARIABLE, charter.asked.text, sizeof(charter.asked.text));
    spank_get_item(spank, S_JOB_ID, &remote.job);
    spank_get_item(spank, S_JOB_STEPID, &remote.step);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &remote.local_count);
    setup.site = remote.site.agent;
    setup.mpi = launch_mpi_of(mpi_type);
    setup.contained = charter.asked.text[0] || remote.site.contain.always;
    charter.follow = take_flag(spank, LAUNCH_FOLLOW_VARIABLE);
    charter.policy = remote.site.contain;
    check_fabric(spank);
    take_impi(spank);
    /* A batch script or salloc's shell may have the variables, for the steps that it starts. */
    remote.wanted =
        (setup.mpi != CONTROL_MPI_NONE || setup.contained || setup.is_mustered || setup.has_impi) &&
        remote.step <= SLURM_MAX_NORMAL_STEP_ID;
    remote.started = remote.wanted && site_is_valid && describe_step(spank, &remote.trouble) == 0 &&
                     start_helpers(spank, &charter, &remote.trouble) == 0;
    spank_unsetenv(spank, LAUNCH_TICKET_VARIABLE);
    spank_unsetenv(spank, LAUNCH_LIMITS_VARIABLE);
}

void remote_task_forked(void)
{
    /* Its user may have killed it, and then its pid could be anyone's. */
    if (remote.started && !remote.charged && !local_await(remote.agent.process, POLLIN, 0))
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

/* With job_container/tmpfs, a task has a /dev/shm of its own. */
static bool sees_scratch(void)
{
    struct stat home;

    return stat(SCRATCH_HOME, &home) == 0 && home.st_dev == remote.scratch_home.st_dev &&
           home.st_ino == remote.scratch_home.st_ino;
}

static void describe_program(spank_t spank, struct control_task *task)
{
    static char path[VARIABLE_MAX];
    char **environment = nullptr;
    char **argv = nullptr;
    int argc = 0;

    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);

    const struct application application =
        application_find(argc, argv, setup.component_ranks[task->local]);

    task->application = application.number;
    task->applications = application.count;
    if (task->local != 0 || !sees_scratch())
        return;
    get_variable(spank, "PATH", path, sizeof(path));
    spank_get_item(spank, S_JOB_ENV, &environment);
    task->wants = foresight_look(argc, argv, environment, path);
}

static void prefix_path(spank_t spank, const char *name, const char *directory)
{
    static char path[VARIABLE_MAX];
    size_t length = (size_t)snprintf(path, sizeof(path), "%s:", directory);

    get_variable(spank, name, path + length, sizeof(path) - length);
    if (!path[length])
        path[length - 1] = '\0';
    spank_setenv(spank, name, path, true);
}

static void set_environment(spank_t spank, char *variables, int pmi_fd)
{
    char number[16];

    for (char *name = variables, *next = nullptr; *name; name = next) {
        char *value = name;

        next = name + strlen(name) + 1;
        strsep(&value, "=");
        if (value && name[0] == '+')
            prefix_path(spank, name + 1, value);
        else if (value)
            spank_setenv(spank, name + (name[0] == '?'), value, name[0] != '?');
    }
    snprintf(number, sizeof(number), "%d", pmi_fd);
    if (pmi_fd >= 0 && fcntl(pmi_fd, F_SETFD, 0) == 0)
        spank_setenv(spank, "PMI_FD", number, true);
}

static int ask_agent(spank_t spank, const struct control_task *task, struct error *err)
{
    static struct control_answer answer;
    int pmi_fd = -1;

    if (launch_ask(&remote.agent, task, sizeof(*task), &answer, sizeof(answer), &pmi_fd) < 0)
        return error_set(
            err, "the node's agent died or does not answer. Ask your admin to check " AGENT_PATH
                 " there");
    if (!answer.may_start)
        return error_set(err, "%.*s", (int)sizeof(answer.trouble.text) - 1, answer.trouble.text);
    memset(answer.environment + sizeof(answer.environment) - 2, 0, 2);
    set_environment(spank, answer.environment, pmi_fd);
    return 0;
}

/* As exec will. Slurm 24.11's handlers would swallow scancel's signal while the task is held here.
 */
static void drop_signal_handlers(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        if (signal(endings[i], SIG_DFL) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    }
}

int remote_task_start(spank_t spank)
{
    if (remote.is_refused)
        _exit(EXIT_FAILURE);
    if (!remote.wanted && setup.objection.text[0]) {
        slurm_error("rigging: the batch script cannot start on %s: %s",
                    describe_task(spank, CONTROL_START).node, setup.objection.text);
        return -1;
    }
    if (!remote.wanted)
        return 0;

    struct control_task task = describe_task(spank, CONTROL_START);
    struct error err = remote.trouble;

    drop_signal_handlers();
    task.pid = getpid();
    if (remote.started && setup.mpi == CONTROL_MPI_AUTO)
        describe_program(spank, &task);
    if (remote.started && ask_agent(spank, &task, &err) == 0 && ward_enrol(&task, &err) == 0)
        return 0;
    /* No text means that the step is already failing and srun has said why: go like the others. */
    if (!err.text[0])
        raise(SIGKILL);
    slurm_error("rigging: rank %u on %s cannot start: %s", task.rank, task.node, err.text);
    /* This exit kills the step, and an srun that is still launching then drops unread output. */
    nanosleep(&(const struct timespec){.tv_nsec = 250000000}, nullptr);
    return -1;
}

/* Only a peek: reading the message would close the sockets that it keeps open. */
static bool agent_joined_tree(void)
{
    char byte = 0;

    return remote.started && recv(remote.agent.control, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

static void pass_exit_on(spank_t spank, struct control_task task)
{
    /* The tree cannot miss a node that never joined it, and the other nodes would wait. */
    if (remote.exited_count == 1 && !agent_joined_tree())
        compat_kill_step(remote.job, remote.step);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &task.status);
    ward_task_exited(&task);
    if (remote.agent.pid != 0 &&
        local_send(remote.agent.control, &task, sizeof(task), nullptr, 0) < 0)
        launch_stop(&remote.agent);
    if (remote.exited_count < remote.local_count)
        return;
    ward_stop();
    if (remote.agent.pid != 0 && !local_await(remote.agent.process, POLLIN, 0))
        berth_vacate(remote.agent.pid);
    berth_give_up();
}

void remote_task_exited(spank_t spank)
{
    if (!remote.wanted && !remote.reports_fabric)
        return;

    struct control_task task = describe_task(spank, CONTROL_EXIT);

    remote.exited_count++;
    if (remote.wanted)
        pass_exit_on(spank, task);
    if (!remote.reports_fabric || remote.exited_count < remote.local_count)
        return;
    fabric_report_node(remote.job, task.node, &remote.site);
    if (remote.step == SLURM_BATCH_SCRIPT)
        fabric_report_job(remote.job);
}

/* The agent may be waiting for srun to finish, so it must not hold up what srun waits for. */
void remote_stop(void)
{
    static struct vigil vigil;
    struct error err;

    ward_stop();
    if (!remote.started)
        return;
    shutdown(remote.agent.control, SHUT_WR);
    vigil = (struct vigil){remote.job, remote.step, remote.agent, setup};
    if (!compat_srun_awaits_exit_hook() || remote.agent.pid == 0 ||
        launch_await_exit(&remote.agent, 0))
        vigil_keep(&vigil);
    else if (vigil_hand_over(&vigil, &err) < 0)
        slurm_error("rigging: %s", err.text);
    berth_give_up();
    remote.started = false;
}
