/*
 * The rate to expect of a link when none is configured: the commonest among its peers, or the best
 * of those that tie. Its peers are the links of its kind on its switch, to adapters or to switches;
 * or all of that switch's links, if those are too few to tell. Between two switches the slower one
 * decides. A host's own ports are peers if their adapters are of one model.
 */
#ifndef RIGGING_PEERS_H
#define RIGGING_PEERS_H

#include "fabric/model/fabric.h"

struct peers *peers_create(const struct fabric *fabric);
void peers_destroy(struct peers *peers);

struct rate peers_rate(struct peers *peers, const struct link *link);

#endif
