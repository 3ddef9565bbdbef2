/*
 * Omni-Path, from the fabric manager's tables. The manager holds only bytes 128 to 255 of each
 * module, so this gives identities and never sensors.
 */
#include "fabric/transport/omnipath.h"

#include "common/clock.h"
#include "common/must.h"
#include "fabric/transport/transport.h"

#include <opamgt.h>
#include <opamgt_pa.h>
#include <opamgt_sa.h>
#include <sys/param.h>

enum {
    RETRIES = 2,
    LANE_SLOW_MBPS = 12500,
    LANE_MBPS = 25000
};

/* A switch has one for all its ports. */
struct address {
    uint32_t lid;
    struct device *device;
    UT_hash_handle hh;
};

struct manager {
    struct survey *survey;
    struct omgt_port *port;
    struct address *addresses;
    struct address *by_lid;

    /* The cables of one LID. */
    uint32_t cables_lid;
    OMGT_STATUS_T cables_status;
    int32_t cable_count;
    STL_CABLE_INFO_RECORD *cables;
};

static int open_manager(struct manager *manager, const char *device, uint32_t port)
{
    struct omgt_params quiet = {};
    char name[64];

    snprintf(name, sizeof(name), "%s", device);
    if (omgt_open_port(&manager->port, name[0] ? name : nullptr, (uint8_t)port, &quiet) !=
        OMGT_STATUS_SUCCESS)
        return -1;
    omgt_set_timeout(manager->port,
                     (int)MAX(manager->survey->config->timeout_ms, OMGT_DEF_TIMEOUT_MS));
    omgt_set_retry_count(manager->port, RETRIES);
    return 0;
}

static void close_manager(struct manager *manager)
{
    if (manager->port)
        omgt_close_port(manager->port);
    if (manager->cables)
        omgt_sa_free_records(manager->cables);
    HASH_CLEAR(hh, manager->by_lid);
    free(manager->addresses);
}

static void account(struct survey *survey, OMGT_STATUS_T status, uint64_t start_us)
{
    survey->requests++;
    if (status == OMGT_STATUS_TIMEOUT || status == OMGT_STATUS_NOT_DONE) {
        survey->timeouts++;
        survey->lost_us += clock_now_us() - start_us;
    }
}

static struct port *port_at(const struct manager *manager, uint32_t lid, uint8_t number)
{
    struct address *address = nullptr;

    HASH_FIND(hh, manager->by_lid, &lid, sizeof(lid), address);
    if (!address || number == 0 || number > address->device->port_count)
        return nullptr;
    address->device->ports[number].lid = lid;
    return &address->device->ports[number];
}

static OMGT_STATUS_T take_nodes(struct manager *manager, omgt_sa_selector_t *all)
{
    STL_NODE_RECORD *records = nullptr;
    int32_t count = 0;
    OMGT_STATUS_T status = omgt_sa_get_node_records(manager->port, all, &count, &records);

    manager->addresses = must_allocate((size_t)count, sizeof(*manager->addresses));
    for (int32_t i = 0; i < count; i++) {
        const STL_NODE_RECORD *record = &records[i];
        struct address *address = &manager->addresses[i];

        address->lid = record->RID.LID;
        address->device =
            survey_meet(manager->survey, record->NodeInfo.NodeGUID,
                        record->NodeInfo.NodeType == STL_NODE_SW ? DEVICE_SWITCH : DEVICE_ADAPTER,
                        record->NodeInfo.NumPorts);
        if (!address->device)
            continue;
        fabric_set_text(&address->device->description, (const char *)record->NodeDesc.NodeString,
                        sizeof(record->NodeDesc.NodeString));
        HASH_ADD(hh, manager->by_lid, lid, sizeof(address->lid), address);
    }
    if (records)
        omgt_sa_free_records(records);
    return status;
}

/* A link that loses a lane stays active, at a downgraded width. */
static void measure(struct port *port, const STL_PORT_INFO *info)
{
    unsigned width = MIN(info->LinkWidthDowngrade.TxActive, info->LinkWidthDowngrade.RxActive);
    uint8_t lanes = (uint8_t)ffs((int)(width ? width : info->LinkWidth.Active));
    uint32_t lane_mbps = info->LinkSpeed.Active == STL_LINK_SPEED_12_5G ? LANE_SLOW_MBPS
                         : info->LinkSpeed.Active == STL_LINK_SPEED_25G ? LANE_MBPS
                                                                        : 0;
    enum link_state state = LINK_INACTIVE;

    if (info->PortStates.s.PortState == IB_PORT_ACTIVE)
        state = LINK_ACTIVE;
    else if (info->PortStates.s.PortState <= IB_PORT_DOWN)
        state = info->PortStates.s.PortPhysicalState == IB_PORT_PHYS_DISABLED ? LINK_DISABLED
                                                                              : LINK_DOWN;
    survey_measure(port, state, (struct rate){lanes * lane_mbps, lanes, false});
}

static OMGT_STATUS_T take_ports(struct manager *manager, omgt_sa_selector_t *all)
{
    STL_PORTINFO_RECORD *records = nullptr;
    int32_t count = 0;
    OMGT_STATUS_T status = omgt_sa_get_portinfo_records(manager->port, all, &count, &records);

    for (int32_t i = 0; i < count; i++) {
        struct port *port = port_at(manager, records[i].RID.EndPortLID, records[i].RID.PortNum);
        const STL_PORT_INFO info = records[i].PortInfo;

        if (port)
            measure(port, &info);
    }
    if (records)
        omgt_sa_free_records(records);
    /* The manager lists only the ports that are up. */
    FOR_EACH_DEVICE (device, manager->survey->fabric) {
        FOR_EACH_PORT (port, device) {
            if (status == OMGT_STATUS_SUCCESS && device->is_met && !port->is_measured)
                survey_measure(port, LINK_DOWN, (struct rate){});
        }
    }
    return status;
}

static OMGT_STATUS_T take_links(struct manager *manager, omgt_sa_selector_t *all)
{
    STL_LINK_RECORD *records = nullptr;
    int32_t count = 0;
    OMGT_STATUS_T status = omgt_sa_get_link_records(manager->port, all, &count, &records);

    for (int32_t i = 0; i < count; i++) {
        struct port *from = port_at(manager, records[i].RID.FromLID, records[i].RID.FromPort);
        struct port *to = port_at(manager, records[i].ToLID, records[i].ToPort);

        if (from && to && from != to)
            survey_trace(manager->survey, from, to);
    }
    if (records)
        omgt_sa_free_records(records);
    return status;
}

static uint32_t narrow(uint64_t count)
{
    return (uint32_t)MIN(count, UINT32_MAX);
}

static void take_counters(struct manager *manager, struct port *port)
{
    STL_PA_IMAGE_ID_DATA latest = {};
    STL_PORT_COUNTERS_DATA data = {};
    uint32_t flags = 0;
    uint64_t start_us = clock_now_us();
    OMGT_STATUS_T status = omgt_pa_get_port_stats2(manager->port, latest, port->lid, port->number,
                                                   &latest, &data, &flags, 0, 0);

    account(manager->survey, status, start_us);
    if (status == OMGT_STATUS_SUCCESS)
        port_count(port, &(struct counters){
                             .of = {[COUNTER_SYMBOL] = data.uncorrectableErrors,
                                    [COUNTER_RECOVERY] = data.linkErrorRecovery,
                                    [COUNTER_RECEIVE] = narrow(data.portRcvErrors),
                                    [COUNTER_OVERRUN] = narrow(data.excessiveBufferOverruns),
                                    [COUNTER_DOWNED] = data.linkDowned,
                                    [COUNTER_REMOTE] = narrow(data.portRcvRemotePhysicalErrors),
                                    [COUNTER_DISCARD] = narrow(data.portXmitDiscards)}});
}

static int explore(struct survey *survey, struct error *err)
{
    struct manager *manager = survey->session = must_allocate(1, sizeof(*manager));
    omgt_sa_selector_t all = {.InputType = InputTypeNoInput};

    manager->survey = survey;
    if (open_manager(manager, survey->config->device, survey->config->port) < 0)
        return error_set(err, "cannot open an Omni-Path port; run as root on a host that has an "
                              "active one, or name it with device= and port=");

    OMGT_STATUS_T status = take_nodes(manager, &all);

    if (status == OMGT_STATUS_SUCCESS)
        status = take_ports(manager, &all);
    if (status == OMGT_STATUS_SUCCESS)
        status = take_links(manager, &all);
    survey->requests += 3;
    if (status != OMGT_STATUS_SUCCESS)
        return error_set(err, "the fabric manager does not give its tables (%s); is opafm running?",
                         omgt_status_totext(status));
    survey->stage = "reading counters";
    FOR_EACH_LINK (link, survey->fabric) {
        FOR_EACH_END (end, link) {
            if (end->is_traced && survey_goes_on(survey))
                take_counters(manager, end);
        }
    }
    return 0;
}

static enum fetch look_up(struct manager *manager, const struct port *port, struct span span,
                          uint8_t *bytes, size_t *length)
{
    omgt_sa_selector_t one = {InputTypeLid, {.CableInfoRecord.Lid = port->lid}};
    uint64_t start_us = clock_now_us();

    if (manager->cables_lid != port->lid) {
        if (manager->cables)
            omgt_sa_free_records(manager->cables);
        manager->cables = nullptr;
        manager->cable_count = 0;
        manager->cables_lid = port->lid;
        manager->cables_status = omgt_sa_get_cableinfo_records(
            manager->port, &one, &manager->cable_count, &manager->cables);
        account(manager->survey, manager->cables_status, start_us);
    }
    for (int32_t i = 0; i < manager->cable_count; i++) {
        const STL_CABLE_INFO_RECORD *record = &manager->cables[i];
        unsigned skipped = span.position - (unsigned)record->u1.s.Address;

        if (record->Port != port->number || skipped >= sizeof(record->Data))
            continue;
        *length = MIN(span.length, sizeof(record->Data) - skipped);
        memcpy(bytes, record->Data + skipped, *length);
        return FETCH_DONE;
    }
    return manager->cables_status == OMGT_STATUS_SUCCESS ? FETCH_ABSENT : FETCH_ERROR;
}

static bool is_held(struct span span)
{
    return span.position >= IMAGE_PAGE && span.position < 2 * IMAGE_PAGE;
}

static void fetch(struct reading *reading)
{
    uint8_t bytes[IMAGE_PAGE];
    size_t length = 0;
    enum fetch outcome = is_held(reading->span) ? look_up(reading->survey->session, reading->port,
                                                          reading->span, bytes, &length)
                                                : FETCH_ABSENT;

    reading_take(reading, outcome, bytes, length);
}

void omnipath_fetch_own(struct reading *reading, const char *device)
{
    struct manager manager = {.survey = reading->survey};
    uint8_t bytes[IMAGE_PAGE];
    size_t length = 0;
    enum fetch outcome = FETCH_ABSENT;

    if (is_held(reading->span) && open_manager(&manager, device, reading->port->number) == 0)
        outcome = look_up(&manager, reading->port, reading->span, bytes, &length);
    close_manager(&manager);
    reading_take(reading, outcome, bytes, length);
}

int omnipath_try(const struct config *config, const char *device, uint32_t port, struct error *err)
{
    struct manager manager = {.survey = &(struct survey){.config = config}};
    int result = open_manager(&manager, device, port);

    close_manager(&manager);
    return result == 0 ? 0 : error_set(err, "cannot open %s/%u. Load ib_umad", device, port);
}

static void await(struct survey *)
{
}

static void close_session(struct survey *survey)
{
    close_manager(survey->session);
    free(survey->session);
}

const struct transport omnipath_transport = {explore, fetch, await, close_session};
