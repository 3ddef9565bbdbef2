#include "fabric/transport/transport.h"

#include "fabric/transport/sysfs.h"

/* The adapter that is named, or else the first that is not Ethernet. With none, libibumad has the
 * last word. */
static enum transport_kind guess(const struct config *config)
{
    struct sysfs_ports ports = sysfs_list(config);
    enum transport_kind kind = ports.count > 0 ? TRANSPORT_HOST : TRANSPORT_INFINIBAND;

    for (const struct sysfs_port *port = ports.all; port < ports.all + ports.count; port++) {
        if (kind == TRANSPORT_HOST &&
            (!config->device[0] || strcmp(config->device, port->device) == 0))
            kind = port->kind;
    }
    free(ports.all);
    return kind;
}

const struct transport *transport_choose(const struct config *config, struct error *err)
{
    enum transport_kind kind =
        config->transport == TRANSPORT_AUTO ? guess(config) : config->transport;
    const struct transport *const all[] = {
        [TRANSPORT_INFINIBAND] = WITH_INFINIBAND ? &infiniband_transport : nullptr,
        [TRANSPORT_OMNIPATH] = WITH_OMNIPATH ? &omnipath_transport : nullptr,
        [TRANSPORT_HOST] = &host_transport};

    if (!all[kind])
        error_set(err, "this build lacks that transport; build again with %s installed",
                  kind == TRANSPORT_OMNIPATH ? "libopamgt" : "libibmad and libibumad");
    return all[kind];
}
