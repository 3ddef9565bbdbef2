/* rigging-topology FILE: write the whole node's topology, with its devices. See topology.h. */
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#if HWLOC_API_VERSION >= 0x30000
#define FORMAT HWLOC_TOPOLOGY_EXPORT_XML_FLAG_V2
#else
#define FORMAT 0
#endif

int main(int argc, char *argv[])
{
    hwloc_topology_t topology = nullptr;
    char draft[PATH_MAX];

    if (argc != 2 || hwloc_topology_init(&topology) < 0)
        return EXIT_FAILURE;
    snprintf(draft, sizeof(draft), "%s.new", argv[1]);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) < 0 ||
        hwloc_topology_allow(topology, nullptr, nullptr, HWLOC_ALLOW_FLAG_ALL) < 0 ||
        hwloc_topology_export_xml(topology, draft, FORMAT) < 0 || rename(draft, argv[1]) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
