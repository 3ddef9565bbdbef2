#ifndef RIGGING_LOCALITY_H
#define RIGGING_LOCALITY_H

#include "fabric/sweep/config.h"

/* Find the NUMA node of each of this host's adapters that is new. That is slow, so it is kept. */
void locality_find(struct fabric *fabric, const struct config *config);

#endif
