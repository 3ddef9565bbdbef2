#ifndef RIGGING_OMNIPATH_H
#define RIGGING_OMNIPATH_H

#include "fabric/sweep/reading.h"

/* Fetch from the module of one of this host's ports, at once. */
void omnipath_fetch_own(struct reading *reading, const char *device);

#endif
