/* A rank's spawn, on its node. The answer's body is the new step's number. */
#ifndef RIGGING_SPAWN_REQUEST_H
#define RIGGING_SPAWN_REQUEST_H

#include "mpi/world/world.h"

/* Add the rank's directory and environment to the plan in a POST_SPAWN letter, and send that. */
bool spawn_request(struct world *world, struct letter letter);

#endif
