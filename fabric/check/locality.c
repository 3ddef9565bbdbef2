#include "fabric/check/locality.h"

#include <hwloc.h>

static hwloc_topology_t load(const struct config *config)
{
    hwloc_topology_t topology = nullptr;
    char root[PATH_MAX + 4];

    if (strcmp(config->sysfs, "/sys") != 0) {
        snprintf(root, sizeof(root), "%s/..", config->sysfs);
        setenv("HWLOC_FSROOT", root, 1);
    }
    /* The others would probe GPUs and displays. */
    setenv("HWLOC_COMPONENTS", "linux,stop", 1);
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&topology) < 0)
        return nullptr;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return nullptr;
}

static uint32_t numa_node_of(hwloc_topology_t topology, const char *name)
{
    for (hwloc_obj_t it = nullptr; (it = hwloc_get_next_osdev(topology, it));) {
        if (!it->name || strcmp(it->name, name) != 0)
            continue;

        hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(topology, it)->nodeset;

        return hwloc_bitmap_weight(near) == 1 ? (uint32_t)hwloc_bitmap_first(near) + 1 : 0;
    }
    return 0;
}

void locality_find(struct fabric *fabric, const struct config *config)
{
    hwloc_topology_t topology = nullptr;

    FOR_EACH_LINK (link, fabric) {
        struct device *device = link->ends[0]->device;

        if (device->locality.is_known)
            continue;
        if (!topology)
            topology = load(config);
        device->locality.is_known = true;
        device->locality.numa_node = topology ? numa_node_of(topology, device->description) : 0;
    }
    if (topology)
        hwloc_topology_destroy(topology);
}
