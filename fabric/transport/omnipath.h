#ifndef RIGGING_OMNIPATH_H
#define RIGGING_OMNIPATH_H

#include "fabric/sweep/reading.h"

/* Fetch from the module of one of this host's ports, at once. */
void omnipath_fetch_own(struct reading *reading, const char *device);

/* Open the port, and close it again. */
int omnipath_try(const struct config *config, const char *device, uint32_t port, struct error *err);

#endif
