#include "mpi/agent/bootstrap.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/coll/fate.h"
#include "mpi/pmgr/service.h"
#include "mpi/pmi/sockets.h"
#include "mpi/pmix/liaison.h"

#include <sys/param.h>

enum {
    FORESIGHT_PATIENCE_MS = 3000 /* then the tasks start without what they would like */
};

struct bootstrap {
    struct bootstrap_parts parts;
    struct stopwatch stopwatch;
    struct coll *coll;
    struct service *pmgr;
    struct world world;
    struct pmi_sockets *pmi; /* these two, and the world, only under --mpi=auto */
    struct liaison *pmix;
    bool has_foresight;
    struct event *patience; /* runs while the first tasks wait */
};

static bool is_suspended(void *tasks)
{
    return tasks_are_suspended(tasks);
}

static void on_world_changed(void *arg)
{
    struct bootstrap *bootstrap = arg;

    pmi_sockets_resume(bootstrap->pmi);
    liaison_resume(bootstrap->pmix);
    bootstrap->parts.changed(bootstrap->parts.arg);
}

static void on_boot(void *arg, uint32_t local)
{
    const struct bootstrap *bootstrap = arg;

    embassy_boots(bootstrap->parts.embassy, local);
}

static void on_patience_over(int, short, void *bootstrap)
{
    on_world_changed(bootstrap);
}

static int open_world(struct bootstrap *bootstrap, struct error *err)
{
    const struct bootstrap_parts *parts = &bootstrap->parts;
    const struct join_terms *terms = parts->terms;
    struct world *world = &bootstrap->world;

    *world = (struct world){
        .base = parts->base,
        .tree = parts->tree,
        .coll = bootstrap->coll,
        .stopwatch = &bootstrap->stopwatch,
        .local_count = parts->tasks->count,
        .firm_timeout_s = terms->mpi_timeout_is_firm ? terms->mpi_timeout_s : 0,
        .job = terms->job,
        .step = terms->step,
        .scratch = parts->setup->scratch,
        .changed = on_world_changed,
        .boots = on_boot,
        .arg = bootstrap,
    };
    bootstrap->patience = timer_new(parts->base, on_patience_over, bootstrap);
    world_open(world);
    bootstrap->pmi = pmi_sockets_create(world);
    bootstrap->pmix = liaison_create(world, err);
    return bootstrap->pmix ? 0 : -1;
}

struct bootstrap *bootstrap_create(const struct bootstrap_parts *parts, int pmgr_socket,
                                   struct error *err)
{
    const struct coll_timeout timeout = {
        parts->terms->mpi_timeout_s, parts->terms->mpi_timeout_is_firm, is_suspended, parts->tasks};
    struct bootstrap *bootstrap = must_allocate(1, sizeof(*bootstrap));

    bootstrap->parts = *parts;
    bootstrap->stopwatch = (struct stopwatch){
        .tree = parts->terms->wants_times ? parts->tree : nullptr, .start_us = parts->start_us};
    stopwatch_mark(&bootstrap->stopwatch, STOPWATCH_JOINED);
    bootstrap->coll =
        coll_create(parts->base, parts->tree, parts->tasks->count, &timeout, &bootstrap->stopwatch);
    bootstrap->pmgr = service_create(parts->base, parts->tree, bootstrap->coll, pmgr_socket,
                                     parts->tasks->count, parts->changed, parts->arg, err);
    if (bootstrap->pmgr &&
        (parts->setup->mpi != CONTROL_MPI_AUTO || open_world(bootstrap, err) == 0))
        return bootstrap;
    bootstrap_destroy(bootstrap);
    return nullptr;
}

void bootstrap_destroy(struct bootstrap *bootstrap)
{
    if (!bootstrap)
        return;
    if (bootstrap->pmi) {
        event_free(bootstrap->patience);
        liaison_destroy(bootstrap->pmix);
        pmi_sockets_destroy(bootstrap->pmi);
        world_close(&bootstrap->world);
    }
    service_destroy(bootstrap->pmgr);
    coll_destroy(bootstrap->coll);
    free(bootstrap);
}

int bootstrap_keepsake(const struct bootstrap *bootstrap)
{
    return service_keepsake(bootstrap->pmgr);
}

/* The job's CPUs come as "128(x3),64". */
static uint32_t count_universe(const struct control_setup *setup)
{
    uint32_t each = 1;
    uint64_t cpus = 0;
    char *next = (char *)setup->job_cpus;

    do {
        uint64_t count = strtoul(next + (*next == ','), &next, 10);
        uint64_t nodes = next[0] == '(' && next[1] == 'x' ? strtoul(next + 2, &next, 10) : 1;

        cpus += MIN(count, UINT16_MAX) * MIN(nodes, (uint64_t)SHAPE_NODES_MAX);
        next += *next == ')';
    } while (*next == ',');
    text_parse_number(setup->cpus_per_task, 1, UINT16_MAX, &each);
    return (uint32_t)MIN(cpus / each, INT32_MAX);
}

void bootstrap_open(struct bootstrap *bootstrap, const struct control_task *task)
{
    const struct control_setup *setup = bootstrap->parts.setup;

    service_open(bootstrap->pmgr);
    if (!bootstrap->pmi)
        return;
    timer_start(bootstrap->patience, FORESIGHT_PATIENCE_MS);
    world_take_seat(&bootstrap->world,
                    (struct layout_node){.part = task->rank - setup->component_ranks[task->local],
                                         .applications = MAX(task->applications, 1),
                                         .universe = count_universe(setup)});
}

void bootstrap_admit(struct bootstrap *bootstrap, const struct control_task *task)
{
    struct world *world = &bootstrap->world;

    if (!bootstrap->pmi)
        return;
    world->tasks[task->local] =
        (struct world_task){.pid = task->pid, .application = task->application};
    world->started_count++;
    bootstrap->has_foresight |= task->local == 0;
    if (task->wants.topology)
        topology_want(world->topology);
    if (task->wants.pmix && timer_running(bootstrap->patience))
        liaison_start_early(bootstrap->pmix);
    liaison_resume(bootstrap->pmix);
}

bool bootstrap_is_ready(const struct bootstrap *bootstrap)
{
    return !bootstrap->pmi || !timer_running(bootstrap->patience) ||
           (bootstrap->has_foresight && !topology_is_awaited(bootstrap->world.topology) &&
            !liaison_is_awaited(bootstrap->pmix));
}

int bootstrap_start(struct bootstrap *bootstrap, uint32_t local, struct buffer *environment,
                    int *pmi_fd, struct error *err)
{
    stopwatch_mark(&bootstrap->stopwatch, STOPWATCH_LAUNCHED);
    service_put_environment(bootstrap->pmgr, local, bootstrap->parts.id, environment);
    if (!bootstrap->pmi)
        return 0;
    event_del(bootstrap->patience);
    topology_put_environment(bootstrap->world.topology, environment);
    liaison_put_environment(bootstrap->pmix, local, environment);
    *pmi_fd = pmi_sockets_open(bootstrap->pmi, local, environment, err);
    return *pmi_fd < 0 ? -1 : 0;
}

static void blame_stillborn(struct tree *tree, uint32_t local, int status)
{
    struct failure failure = {FAILURE_CAUSE, text_exit_code(status), {""}};

    error_set(&failure.why,
              "%s without calling MPI_Init, for which its parent waits. Spawn only MPI programs",
              fate_describe(&(struct fate){.exited = true, .status = status}).text);
    fate_report(tree, local, &failure);
}

/* pmgr's service comes last, as it takes the rank out of the collectives for good. */
void bootstrap_exited(struct bootstrap *bootstrap, uint32_t local, int status)
{
    const struct tasks *tasks = bootstrap->parts.tasks;

    if (bootstrap->pmi) {
        bootstrap->world.started_count += bootstrap->world.tasks[local].pid == 0;
        bootstrap->world.tasks[local].has_exited = true;
        bootstrap->has_foresight |= local == 0;
        liaison_resume(bootstrap->pmix);
        pmi_sockets_exited(bootstrap->pmi, local, status);
        liaison_exited(bootstrap->pmix, local, status);
        if (bootstrap->world.tasks[local].owes_init)
            blame_stillborn(bootstrap->parts.tree, local, status);
    }
    service_exited(bootstrap->pmgr, local, status);
    if (tasks->exited_count == tasks->count)
        stopwatch_send(&bootstrap->stopwatch);
}

bool bootstrap_is_done(const struct bootstrap *bootstrap)
{
    return service_is_done(bootstrap->pmgr) &&
           (!bootstrap->pmix || liaison_is_done(bootstrap->pmix));
}
