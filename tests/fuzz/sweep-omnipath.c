/* Stands in for libopamgt's queries; tests/fixture does the rest. A table with no answer times out.
 */
#include "common/must.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sweep.h"

#include <opamgt.h>
#include <opamgt_pa.h>
#include <opamgt_sa.h>
#include <string.h>
#include <sys/param.h>

FUZZ_FAKE(omgt_pa_get_port_stats2);

static void *take_records(enum sweep_table table, size_t size, int32_t *count)
{
    const struct reader answer = sweep_next_table(table);

    *count = (int32_t)howmany(answer.left, size);
    return memcpy(must_allocate((size_t)*count, size), answer.next, answer.left);
}

#define SERVE(name, table, pointer)                                                                \
    FUZZ_FAKE(name);                                                                               \
    OMGT_STATUS_T fake_##name(struct omgt_port *, omgt_sa_selector_t *, int32_t *num_records,      \
                              pointer records)                                                     \
    {                                                                                              \
        *records = take_records(table, sizeof(**records), num_records);                            \
        return *num_records > 0 ? OMGT_STATUS_SUCCESS : OMGT_STATUS_TIMEOUT;                       \
    }

SERVE(omgt_sa_get_node_records, SWEEP_NODES, STL_NODE_RECORD **)
SERVE(omgt_sa_get_portinfo_records, SWEEP_PORTS, STL_PORTINFO_RECORD **)
SERVE(omgt_sa_get_link_records, SWEEP_LINKS, STL_LINK_RECORD **)
SERVE(omgt_sa_get_cableinfo_records, SWEEP_CABLES, STL_CABLE_INFO_RECORD **)

OMGT_STATUS_T fake_omgt_pa_get_port_stats2(struct omgt_port *,
                                           STL_PA_IMAGE_ID_DATA pm_image_id_query, STL_LID, uint8_t,
                                           STL_PA_IMAGE_ID_DATA *pm_image_id_resp,
                                           STL_PORT_COUNTERS_DATA *port_counters, uint32_t *,
                                           uint32_t, uint32_t)
{
    const struct reader answer = sweep_next_table(SWEEP_COUNTERS);

    *pm_image_id_resp = pm_image_id_query;
    memcpy(port_counters, answer.next, MIN(answer.left, sizeof(*port_counters)));
    return answer.left > 0 ? OMGT_STATUS_SUCCESS : OMGT_STATUS_TIMEOUT;
}

/* Two devices, with a cable between them. */
void sweep_sow_omnipath(const uint8_t *memory)
{
    STL_NODE_RECORD nodes[2] = {};
    STL_PORTINFO_RECORD ports[2] = {};
    STL_CABLE_INFO_RECORD halves[2] = {};

    for (unsigned i = 0; i < 2; i++) {
        unsigned address = 128 + i * (unsigned)sizeof(halves[i].Data);

        nodes[i].NodeInfo.NodeGUID = nodes[i].RID.LID = ports[i].RID.EndPortLID = i + 1;
        nodes[i].NodeInfo.NodeType = i ? STL_NODE_SW : STL_NODE_FI;
        nodes[i].NodeInfo.NumPorts = ports[i].RID.PortNum = halves[i].Port = 1;
        ports[i].PortInfo.PortStates.s.PortState = IB_PORT_ACTIVE;
        halves[i].u1.s.Address = address & 0xfff;
        memcpy(halves[i].Data, memory + address, sizeof(halves[i].Data));
    }
    sweep_sow_table(SWEEP_NODES, nodes, sizeof(nodes));
    sweep_sow_table(SWEEP_PORTS, ports, sizeof(ports));
    sweep_sow_table(SWEEP_LINKS, &(STL_LINK_RECORD){{1, 1}, .ToPort = 1, .ToLID = 2},
                    sizeof(STL_LINK_RECORD));
    sweep_sow_table(SWEEP_CABLES, halves, sizeof(halves));
    sweep_sow_table(SWEEP_COUNTERS, &(STL_PORT_COUNTERS_DATA){.portRcvErrors = 1},
                    sizeof(STL_PORT_COUNTERS_DATA));
}
