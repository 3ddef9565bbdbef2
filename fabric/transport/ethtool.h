#ifndef RIGGING_ETHTOOL_H
#define RIGGING_ETHTOOL_H

#include "fabric/sweep/reading.h"

/* Fetch from an Ethernet interface's module, at once. The kernel asks for CAP_NET_ADMIN. */
void ethtool_fetch(struct reading *reading, const char *interface);

#endif
