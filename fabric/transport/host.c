/*
 * This host's own ports: states and counters from sysfs, and modules through whichever transport
 * suits each port. Many adapters have a port that is never cabled, so one that is down is a link
 * only if it has been up, or ports= names it, or the host has nothing else.
 */
#include "common/must.h"
#include "common/text.h"
#include "fabric/infiniband/modules.h"
#include "fabric/transport/ethtool.h"
#include "fabric/transport/omnipath.h"
#include "fabric/transport/sysfs.h"
#include "fabric/transport/transport.h"

struct host {
    struct sysfs_ports found;
    struct port **ports; /* for each of those; nullptr if it cannot be told from another */
};

static struct port *look_at(struct survey *survey, const struct sysfs_port *found)
{
    const struct config *config = survey->config;
    struct device *device =
        survey_meet(survey, sysfs_guid(config, found), DEVICE_ADAPTER, found->port_count);

    if (!device)
        return nullptr;

    struct port *port = &device->ports[found->number];

    fabric_set_text(&device->description, found->device, sizeof(found->device));
    device->model = sysfs_model(config, found);
    device->locality.pcie_lanes =
        (uint32_t)strtoul(sysfs_read(config, found, "device/current_link_width").text, nullptr, 10);
    device->locality.pcie_lanes_max =
        (uint32_t)strtoul(sysfs_read(config, found, "device/max_link_width").text, nullptr, 10);
    port->lid = sysfs_lid(config, found);
    survey_measure(port, sysfs_state(config, found), sysfs_rate(config, found));
    return port;
}

static void count(struct survey *survey, const struct sysfs_port *found, struct port *port)
{
    struct counters counters;
    int result = sysfs_counters(survey->config, found, &counters);

    port->is_counted = result >= 0;
    if (result > 0)
        port_count(port, &counters);
}

/* Each port that ports= names has been measured, even if it is not there. */
static void forget_unlisted(struct fabric *fabric)
{
    FOR_EACH_DEVICE (device, fabric) {
        FOR_EACH_PORT (port, device) {
            if (port->link && !port->is_measured)
                fabric_disconnect(fabric, port->link);
        }
    }
}

static int explore(struct survey *survey, struct error *)
{
    struct host *host = survey->session = must_allocate(1, sizeof(*host));
    bool is_any_up = false;

    host->found = sysfs_list(survey->config);
    host->ports = must_allocate(host->found.count, sizeof(struct port *));
    for (size_t i = 0; i < host->found.count; i++) {
        host->ports[i] = look_at(survey, &host->found.all[i]);
        is_any_up |= host->ports[i] && host->ports[i]->state > LINK_DOWN;
    }
    for (size_t i = 0; i < host->found.count; i++) {
        const struct sysfs_port *found = &host->found.all[i];
        struct port *port = host->ports[i];

        if (!port)
            continue;
        /* One that was a link only for want of a better has never had a rate. */
        if (port->state > LINK_DOWN || found->is_required ||
            (port->link && port->link->rate.mbps) ||
            (!is_any_up && port->state == LINK_DOWN && found->kind != TRANSPORT_HOST)) {
            survey_trace(survey, port, nullptr);
            count(survey, found, port);
        } else if (port->link) {
            fabric_disconnect(survey->fabric, port->link);
        }
    }
    if (survey->config->ports[0])
        forget_unlisted(survey->fabric);
    return 0;
}

static void fetch(struct reading *reading)
{
    const struct host *host = reading->survey->session;
    size_t i = 0;

    while (host->ports[i] != reading->port)
        i++;

    const struct sysfs_port *found = &host->found.all[i];

    if (WITH_INFINIBAND && found->kind == TRANSPORT_INFINIBAND)
        modules_fetch_own(reading, found->device);
    else if (WITH_OMNIPATH && found->kind == TRANSPORT_OMNIPATH)
        omnipath_fetch_own(reading, found->device);
    else if (WITH_ETHTOOL && found->interface[0])
        ethtool_fetch(reading, found->interface);
    else
        reading_take(reading, FETCH_UNSUPPORTED, nullptr, 0);
}

static void await(struct survey *)
{
}

static void close_host(struct survey *survey)
{
    struct host *host = survey->session;

    free(host->found.all);
    free(host->ports);
    free(host);
}

const struct transport host_transport = {explore, fetch, await, close_host};
