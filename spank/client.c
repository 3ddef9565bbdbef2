#include "spank/client.h"

#include "common/local.h"
#include "common/net.h"
#include "common/text.h"
#include "mpi/spawn/plan.h"
#include "spank/bridge.h"
#include "spank/compat.h"
#include "spank/fabric.h"
#include "spank/launch.h"
#include "spank/options.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    START_TIMEOUT_MS = 30000,
    AGENTS_KILL_MS = 1000, /* then Slurm is asked to kill the step too */
    ABANDON_MS = 1200,
    VERDICT_TIMEOUT_MS = 5000,
    LINGER_CHECK_NS = 10000000,
};

static struct {
    struct control_setup setup;
    bool listening;
    int listener;
    struct launch agent;
    pthread_t watcher;
    bool watching;
    int over;            /* an eventfd, readable once every task is accounted for */
    atomic_int parts;    /* of a heterogeneous step, still running */
    atomic_bool lingers; /* for spawned steps */
    atomic_int exit_code;
    atomic_bool has_exit_code; /* in place of the one that Slurm takes from the tasks */
    unsigned part_count;
    bool owes_report;
    bool is_refused; /* its tasks are only to exit */
} client;

static bool is_over_within(int timeout_ms)
{
    return local_await(client.over, POLLIN, timeout_ms);
}

/*
 * srun waits KillWait, half a minute, for tasks on a dead node. If it exits instead, the process
 * that it keeps for that purpose kills the step, and releases the job if it was srun's own.
 */
static void give_up_on_lost_ranks(void)
{
    if (is_over_within(0))
        return;
    compat_kill_step(client.setup.job, client.setup.step);
    if (is_over_within(ABANDON_MS))
        return;
    slurm_error("rigging: not waiting for the lost ranks; Slurm will clear the step away");
    exit(client.exit_code);
}

static void note_failure(int exit_code, const char *text)
{
    slurm_error("rigging: %s", text);
    client.exit_code = exit_code;
    client.has_exit_code = true;
}

/* Returns false if the report is something else. */
static bool show(const struct control_report *report)
{
    if (report->outcome == CONTROL_BLAME)
        slurm_error("rigging: %s", report->message.text);
    else if (report->outcome == CONTROL_NOTICE)
        slurm_info("rigging: %s", report->message.text);
    else if (report->outcome == CONTROL_LINE)
        fprintf(stderr, "%s\n", report->message.text);
    else
        return false;
    return true;
}

static void *watch(void *)
{
    struct control_report report;
    int timeout_ms = -1;

    while (true) {
        if (!local_await(client.agent.control, POLLIN, timeout_ms)) {
            if (!is_over_within(0))
                compat_kill_step(client.setup.job, client.setup.step);
            timeout_ms = -1;
            continue;
        }
        if (launch_hear(client.agent.control, &report, 0) < 0)
            break;
        if (show(&report))
            continue;
        client.lingers |= report.outcome == CONTROL_LINGER;
        if (report.outcome == CONTROL_DONE) {
            if (report.has_exit_code && !atomic_exchange(&client.has_exit_code, true))
                client.exit_code = report.exit_code;
            return nullptr;
        }
        if (report.message.text[0]) {
            note_failure(report.exit_code, report.message.text);
            timeout_ms = AGENTS_KILL_MS;
        }
        if (report.lost)
            give_up_on_lost_ranks();
    }
    if (client.exit_code == 0)
        note_failure(1, "the root agent beside srun was killed or stopped, so no rank can go on. "
                        "Check this host's memory, then run the step again");
    give_up_on_lost_ranks();
    return nullptr;
}

/* Take the root agent's port, and put it where the nodes will find it. */
static int issue_ticket(int argc, char *argv[], struct error *err)
{
    struct control_setup *setup = &client.setup;
    char ticket[sizeof(setup->ticket)];
    struct settings site;

    if (client.listening)
        return 0;
    if (settings_read(argc, argv, &site, err) < 0)
        return -1;
    setup->site = site.agent;
    client.listener =
        net_listen((struct net_ports){setup->site.port_low, setup->site.port_high}, err);
    if (client.listener < 0)
        return -1;
    client.listening = true;
    if (getentropy(&setup->step_key, sizeof(setup->step_key)) < 0)
        return error_set(err, "cannot prepare the step: %m");
    snprintf(ticket, sizeof(ticket), "%u:%" PRIx64, net_local_address(client.listener).port,
             setup->step_key);
    if (setenv(LAUNCH_TICKET_VARIABLE, ticket, 1) < 0)
        return error_set(err, "cannot prepare the step: %m");
    return 0;
}

/* An MPI type is asked for the step's exit code; for the rest we must impose it. */
static bool has_own_exit_code(void)
{
    return client.setup.contained || client.setup.is_mustered || client.setup.has_impi;
}

/* SPANK gives a plugin no other say in how srun exits. This runs after every plugin's last hook. */
static void impose_exit_code(void)
{
    if (!has_own_exit_code() || !client.has_exit_code)
        return;
    fflush(nullptr);
    _exit(client.exit_code);
}

int client_prepare(void)
{
    return atexit(impose_exit_code) == 0 ? 0 : -1;
}

static int set_if(bool is_wanted, const char *name, const char *value)
{
    return is_wanted ? setenv(name, value, 1) : unsetenv(name);
}

int client_pass_fabric(void)
{
    if (set_if(options_get()->requires_fabric, LAUNCH_REQUIRE_VARIABLE, "1") == 0 &&
        set_if(options_get()->reports_fabric, LAUNCH_REPORT_VARIABLE, "1") == 0)
        return 0;
    slurm_error("rigging: cannot pass --fabric on: %m");
    return -1;
}

/* What local_user_init sets reaches only one part of a heterogeneous step. */
int client_options_read(int argc, char *argv[])
{
    const struct options *options = options_get();
    struct limits_text asked = limits_format(&options->asked);
    struct error unless_needed;
    char impi[32];

    if (getenv(PLAN_PARENT_VARIABLE))
        snprintf(client.setup.parent, sizeof(client.setup.parent), "%s",
                 getenv(PLAN_PARENT_VARIABLE));
    unsetenv(PLAN_PARENT_VARIABLE);
    unsetenv(LAUNCH_REFUSAL_VARIABLE);
    snprintf(impi, sizeof(impi), "%c%s",
             options->impi && options->impi->leaves_mpi_alone ? '-' : '+',
             options->impi ? options->impi->interface : "");
    if (++client.part_count > 1)
        issue_ticket(argc, argv, &unless_needed);
    if (set_if(options->contain, LAUNCH_LIMITS_VARIABLE, asked.text[0] ? asked.text : ",") == 0 &&
        set_if(options->impi, LAUNCH_IMPI_VARIABLE, impi) == 0 &&
        set_if(options->events_file, LAUNCH_FOLLOW_VARIABLE, "1") == 0)
        return client_pass_fabric();
    slurm_error("rigging: cannot prepare the step: %m");
    return -1;
}

static int launch_agent(struct error *err)
{
    const struct options *options = options_get();
    struct control_setup *setup = &client.setup;
    int fds[CONTROL_ROOT_FDS] = {client.listener, STDOUT_FILENO, STDERR_FILENO, -1};
    const struct launch_plan plan = {
        AGENT_PATH,     "root", setup->job,
        setup->step,    false,  setup,
        sizeof(*setup), fds,    options->events_file ? CONTROL_ROOT_FDS : CONTROL_FD_EVENTS};

    setup->version = CONTROL_VERSION;
    setup->role = CONTROL_ROOT;
    setup->uid = geteuid();
    setup->gid = getegid();
    setup->srun = getpid();
    setup->is_heterogeneous = client.part_count > 1;
    setup->fails_step = options->fails_step;
    setup->report = options->report;
    setup->mpi = launch_mpi_of(getenv("SLURM_MPI_TYPE"));
    options_bequeath(setup->heritage, sizeof(setup->heritage));
    setup->wants_times = options->mpi_timing;
    setup->mpi_timeout_is_firm = options->has_mpi_timeout;
    if (options->has_mpi_timeout)
        setup->site.mpi_timeout_s = options->mpi_timeout_s;
    if (options->events_file) {
        fds[CONTROL_FD_EVENTS] = options_open_events(setup->job, setup->step, err);
        if (fds[CONTROL_FD_EVENTS] < 0)
            return -1;
    }

    int result = launch_start(&client.agent, &plan, err);

    if (options->events_file)
        close(fds[CONTROL_FD_EVENTS]);
    return result;
}

static int start_agent(struct error *err)
{
    struct control_report ready;

    if (launch_agent(err) < 0)
        return -1;
    if (launch_hear(client.agent.control, &ready, START_TIMEOUT_MS) < 0)
        return error_set(err,
                         AGENT_PATH " did not start. Ask your admin to check the installation");
    if (ready.outcome == CONTROL_FAILED)
        return error_set(err, "%s", ready.message.text);
    client.over = eventfd(0, EFD_CLOEXEC);
    if (client.over < 0)
        return error_set(err, "cannot prepare the step: %m");

    int error = pthread_create(&client.watcher, nullptr, watch, nullptr);

    client.watching = error == 0;
    return error == 0 ? 0 : error_set(err, "cannot start a thread: %s", strerror(error));
}

/* Under another plugin, nothing would notice an MPI program that has gone around the layer. */
static int check_mpi_type(struct error *err)
{
    const char *type = getenv("SLURM_MPI_TYPE");

    if (!client.setup.has_impi || client.setup.impi.leaves_mpi_alone || !type ||
        text_is_word(type, "auto none"))
        return 0;
    return error_set(
        err, "--impi joins MPI programs only under --mpi=auto; give that, or add mpi=apart");
}

int client_start(spank_t spank, int argc, char *argv[])
{
    struct error err;

    spank_get_item(spank, S_JOB_ID, &client.setup.job);
    spank_get_item(spank, S_JOB_STEPID, &client.setup.step);

    bool is_normal = client.setup.step <= SLURM_MAX_NORMAL_STEP_ID;

    client.setup.contained = is_normal && options_get()->contain;
    client.setup.has_impi = is_normal && options_get()->impi;
    if (client.setup.has_impi)
        client.setup.impi = *options_get()->impi;
    client.setup.is_mustered = is_normal && options_get()->requires_fabric;

    uint32_t step = client.part_count == 1 ? client.setup.step : CHECK_WHOLE_JOB;
    bool failed =
        check_mpi_type(&err) < 0 ||
        (client.setup.is_mustered && fabric_require_job(client.setup.job, step, &err) < 0);

    if (!failed &&
        (has_own_exit_code() || launch_mpi_of(getenv("SLURM_MPI_TYPE")) != CONTROL_MPI_NONE))
        failed = issue_ticket(argc, argv, &err) < 0 || start_agent(&err) < 0;
    client.owes_report = !failed && is_normal && options_get()->reports_fabric;
    if (client.listening && !client.watching)
        shutdown(client.listener, SHUT_RD);
    if (client.listening)
        close(client.listener);
    if (!failed)
        return 0;
    note_failure(1, err.text);
    launch_stop(&client.agent);
    /* A step that srun never launches would hold its CPUs until the job ends. */
    client.is_refused = true;
    return setenv(LAUNCH_REFUSAL_VARIABLE, "1", 1);
}

/* srun's own thread for signals no longer ends it by now. The main thread is offered them first. */
static bool is_interrupted(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGTERM);

    int number = sigtimedwait(&signals, nullptr, &(struct timespec){.tv_nsec = LINGER_CHECK_NS});

    if (number > 0)
        note_failure(128 + number, "interrupted; spawned steps are killed, and accounts are lost");
    return number > 0;
}

static bool await_watcher(void)
{
    struct timespec deadline;

    for (int waited_ms = 0; !client.lingers && waited_ms < VERDICT_TIMEOUT_MS; waited_ms += 10) {
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += deadline.tv_nsec >= 1000000000 - LINGER_CHECK_NS;
        deadline.tv_nsec = (deadline.tv_nsec + LINGER_CHECK_NS) % 1000000000;
        if (pthread_timedjoin_np(client.watcher, nullptr, &deadline) == 0)
            return true;
    }
    while (client.lingers && !is_interrupted()) {
        if (pthread_tryjoin_np(client.watcher, nullptr) == 0)
            return true;
    }
    return false;
}

/* A rank's abort can still be on its way when srun hears that the rank has exited. */
void client_stop(void)
{
    if (!client.watching || pthread_equal(client.watcher, pthread_self()))
        return;
    client.watching = false;
    eventfd_write(client.over, 1);
    shutdown(client.agent.control, SHUT_WR);

    bool joined = await_watcher();

    launch_stop(&client.agent);
    /* With the agent gone, it can only be in a call to slurmctld, which has a timeout. */
    if (!joined)
        pthread_join(client.watcher, nullptr);
}

void client_report(void)
{
    if (client.owes_report)
        fabric_report_job(client.setup.job);
    client.owes_report = false;
}

static bool begin_part(void)
{
    client.parts++;
    return client.watching || client.is_refused;
}

static int end_part(void)
{
    if (--client.parts == 0)
        client_stop();
    return client.exit_code;
}

const struct bridge rigging_bridge = {begin_part, end_part};
