/*
 * As a service, each round is a process of its own, which reads the configuration afresh: a crash
 * or a hang in a library costs one sweep. In between, it watches for scontrol reconfigure.
 */
#include "cli/fabric/fabric.h"
#include "cli/fabric/round.h"
#include "common/clock.h"
#include "common/text.h"
#include "spank/compat.h"

#include <err.h>
#include <errno.h>
#include <slurm/slurm.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KEY_SERVICE = 0x100,
    KEY_SENSORS,
    KEY_FORGET,
    KEY_NO_SLURM,
    KEY_SETTING /* and on, for options that are named like their keys */
};

enum {
    ROUND_TIMEOUT_S = 60 * 60,
    WATCH_US = 2000000
};

static const struct argp_option options[] = {
    {"policy", KEY_SETTING, "POLICY", 0, "Which modules to read: none, link or port", 0},
    {"parallel", KEY_SETTING + 1, "N", 0, "How many requests may be in flight", 0},
    {"rate", KEY_SETTING + 2, "RATE", 0, "What links should run at, such as 4xHDR", 0},
    {"interval", KEY_SETTING + 3, "TIME", 0, "How often the service sweeps", 0},
    {"service", KEY_SERVICE, nullptr, 0, "Sweep until stopped; SIGHUP asks for a sweep now", 0},
    {"sensors", KEY_SENSORS, nullptr, 0, "Read the sensors even if they are not due", 0},
    {"forget", KEY_FORGET, nullptr, 0, "Forget the links that are down or out of reach", 0},
    {"no-slurm", KEY_NO_SLURM, nullptr, 0, "Only write the snapshot", 0},
    {"json", 'J', nullptr, 0, "Print the totals as JSON", 0},
    {},
};

static struct setup setup;
static struct config config;
static struct round each = {.config = &config, .tells_slurm = true};

static error_t parse(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &setup;
    else if (key >= KEY_SETTING && key < ARGP_KEY_END)
        setup_override(&setup, options[key - KEY_SETTING].name, text, state);
    else if (key != 'J' && (key < KEY_SERVICE || key > KEY_NO_SLURM))
        return ARGP_ERR_UNKNOWN;
    each.json |= key == 'J';
    each.is_service |= key == KEY_SERVICE;
    each.wants_sensors |= key == KEY_SENSORS;
    each.forgets |= key == KEY_FORGET;
    each.tells_slurm &= key != KEY_NO_SLURM;
    return 0;
}

/* Returns the signal that came meanwhile and was passed on, or 0. */
static int run_apart(int (*work)(const struct round *round), const sigset_t *signals)
{
    pid_t child = fork();
    int received = 0;
    int status = 0;
    char fate[80];

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        alarm(ROUND_TIMEOUT_S);
        exit(work(&each));
    }
    if (child < 0)
        warn("cannot start a sweep");
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, nullptr);

        if (number > 0 && number != SIGCHLD && kill(child, number) == 0 &&
            (received == 0 || received == SIGHUP))
            received = number;
    }
    text_format_status(fate, sizeof(fate), status);
    if (WIFSIGNALED(status))
        warnx("a sweep %s", fate);
    return received;
}

/* slurmctld answers "no change" in a few bytes. */
static bool is_reconfigured(time_t *known)
{
    slurm_conf_t *conf = nullptr;

    if (!each.tells_slurm || slurm_load_ctl_conf(*known, &conf) != SLURM_SUCCESS)
        return false;
    *known = conf->last_update;
    compat_free_conf(conf);
    return true;
}

static void serve(void)
{
    static struct config fresh;
    sigset_t signals = round_signals();
    struct error trouble;
    uint64_t due_us = 0;
    time_t configured = 0;

    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    for (int number = SIGHUP; number != SIGINT && number != SIGTERM;) {
        uint64_t now_us = clock_now_us();

        if (number == SIGHUP || now_us >= due_us) {
            if (setup_read(&setup, &fresh, &trouble) == 0)
                config = fresh;
            else
                warnx("%s; going on as before", trouble.text);
            number = run_apart(round_run, &signals);
            due_us = MAX(now_us + config.interval_ms * 1000ULL, clock_now_us() + 500000);
            each.wants_sensors = each.forgets = false;
        } else if (is_reconfigured(&configured)) {
            number = run_apart(round_restore, &signals);
        } else {
            uint64_t pause_us = MIN(due_us - now_us, WATCH_US);

            number = sigtimedwait(&signals, nullptr,
                                  &(struct timespec){(time_t)(pause_us / 1000000),
                                                     (long)(pause_us % 1000000 * 1000)});
        }
    }
}

int fabric_sweep(int argc, char *argv[])
{
    static const struct argp parser = {
        options, parse, nullptr,
        "Check every link of the fabric, keep the findings, and tell Slurm.",
        .children = setup_children};
    const sigset_t signals = round_signals();
    struct error trouble;

    argp_parse(&parser, argc, argv, 0, nullptr, nullptr);
    if (setup_read(&setup, &config, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);
    if (each.tells_slurm)
        slurm_init(nullptr);
    if (each.is_service) {
        serve();
        return EXIT_SUCCESS;
    }
    sigprocmask(SIG_BLOCK, &signals, nullptr);

    int status = round_run(&each);

    /* One that came now takes its course. */
    fflush(stdout);
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    return status;
}
