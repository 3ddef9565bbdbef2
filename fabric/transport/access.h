/* For srig doctor: may this process query one of the host's own ports? */
#ifndef RIGGING_ACCESS_H
#define RIGGING_ACCESS_H

#include "fabric/transport/sysfs.h"

/* Opens the port as a check would, but sends nothing over the fabric. */
int access_try(const struct config *config, const struct sysfs_port *port, struct error *err);

#endif
