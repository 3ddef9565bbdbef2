#include "fabric/transport/access.h"

#include "fabric/infiniband/mailer.h"
#include "fabric/transport/omnipath.h"

static int try_infiniband(const struct config *config, const struct sysfs_port *port,
                          struct error *err)
{
    struct survey survey = {.config = config};
    struct mailer *mailer = mailer_open(&survey, port->device, port->number, err);

    if (!mailer)
        return -1;
    mailer_close(mailer);
    return 0;
}

int access_try(const struct config *config, const struct sysfs_port *port, struct error *err)
{
    if (sysfs_state(config, port) != LINK_ACTIVE)
        return error_set(err, "%s/%u is missing or not active", port->device, port->number);
    if (WITH_INFINIBAND && port->kind == TRANSPORT_INFINIBAND)
        return try_infiniband(config, port, err);
    if (WITH_OMNIPATH && port->kind == TRANSPORT_OMNIPATH)
        return omnipath_try(config, port->device, port->number, err);
    if (WITH_ETHTOOL && port->kind == TRANSPORT_HOST)
        return 0;
    return error_set(err, "this build lacks the transport for %s", port->device);
}
