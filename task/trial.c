#include "task/trial.h"

#include "common/cgroup.h"
#include "common/must.h"
#include "task/tracer.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct trial {
    pid_t child;
    bool has_seen_exit;
};

static void on_record(void *arg, const struct probe_record *record)
{
    struct trial *trial = arg;

    trial->has_seen_exit |= record->kind == PROBE_EXIT && record->pid == trial->child;
}

static void on_dropped(void *, uint64_t)
{
}

static int watch_child(struct error *err)
{
    static const struct tracer_ops ops = {on_record, on_dropped};
    static struct trial trial;
    struct tracer *tracer = tracer_create(
        must_have(event_base_new()), &(struct tracer_setup){.local_count = 1}, &ops, &trial, err);

    if (!tracer || tracer_watch_pages(tracer, err) < 0 ||
        tracer_follow(tracer, 0, cgroup_open_of(getpid(), CGROUP_V2), getpid(), err) < 0)
        return -1;
    trial.child = fork();
    if (trial.child == 0)
        _exit(EXIT_SUCCESS);
    if (trial.child < 0 || waitpid(trial.child, nullptr, 0) < 0)
        return error_set(err, "cannot fork: %m");
    tracer_drain(tracer);
    return trial.has_seen_exit ? 0 : error_set(err, "the kernel did not report a process's exit");
}

int trial_run(void)
{
    struct error err;

    if (watch_child(&err) == 0)
        return EXIT_SUCCESS;
    puts(err.text);
    return EXIT_FAILURE;
}
