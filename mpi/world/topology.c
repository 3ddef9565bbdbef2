#include "mpi/world/topology.h"

#include "common/loop.h"
#include "common/process.h"
#include "mpi/agent/control.h"
#include "mpi/world/helper.h"
#include "mpi/world/scratch.h"

#include <stdio.h>

enum {
    PATIENCE_MS = 20000 /* then each rank finds the topology itself */
};

struct topology {
    struct event_base *base;
    const char *scratch;
    char *path;
    void (*settled)(void *arg);
    void *arg;
    bool is_wanted;
    bool is_there;
    pid_t finder;
    struct event *finished; /* nullptr unless the finder runs */
};

/* The file has the whole node, and hwloc confines it to each reader's cpuset. */
void topology_put_environment(const struct topology *topology, struct buffer *environment)
{
    buffer_put_format(environment, "?HWLOC_XMLFILE=%s", topology->path);
    buffer_put_string(environment, "?HWLOC_THISSYSTEM=1");
    buffer_put_string(environment, "?HWLOC_THISSYSTEM_ALLOWED_RESOURCES=1");
    /* Its plugins are slow to load, and only find what the file already has. */
    if (topology->is_there)
        buffer_put_format(environment, "?HWLOC_PLUGINS_PATH=%s/none", topology->scratch);
}

static void collect_finder(struct topology *topology)
{
    topology->is_there = helper_collect(topology->finder, 0) == 0;
    watch_close(topology->finished);
    topology->finished = nullptr;
}

static void on_finished(int, short, void *arg)
{
    struct topology *topology = arg;

    collect_finder(topology);
    topology->settled(topology->arg);
}

void topology_want(struct topology *topology)
{
    struct error unused;

    if (topology->is_wanted)
        return;
    topology->is_wanted = true;
    if (scratch_make(topology->scratch) < 0)
        return;
    topology->finder = helper_start("rigging-topology", topology->path, nullptr, 0, &unused);
    if (topology->finder < 0)
        return;
    topology->finished =
        watch_readable(topology->base, process_open(topology->finder), on_finished, topology);
    timer_start(topology->finished, PATIENCE_MS);
}

bool topology_offer(struct topology *topology, pid_t task)
{
    if (!topology->is_wanted && process_tree_maps(task, "/" CONTROL_HWLOC_LIBRARY "."))
        topology_want(topology);
    return topology->is_wanted;
}

bool topology_is_awaited(const struct topology *topology)
{
    return topology->finished;
}

const char *topology_path(const struct topology *topology)
{
    return topology->is_there ? topology->path : nullptr;
}

struct topology *topology_create(struct event_base *base, const char *scratch,
                                 void (*settled)(void *arg), void *arg)
{
    struct topology *topology = must_allocate(1, sizeof(*topology));

    *topology = (struct topology){.base = base, .scratch = scratch, .settled = settled, .arg = arg};
    must_succeed(asprintf(&topology->path, "%s" SCRATCH_TOPOLOGY, scratch));
    return topology;
}

void topology_destroy(struct topology *topology)
{
    if (topology->finished)
        collect_finder(topology);
    free(topology->path);
    free(topology);
}
