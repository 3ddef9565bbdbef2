/* What the root agent does for --mpi=auto: names, meetings and spawns, within the step and beyond.
 */
#ifndef RIGGING_HUB_H
#define RIGGING_HUB_H

#include "mpi/spawn/family.h"
#include "mpi/world/registry.h"
#include "mpi/world/venue.h"

struct hub {
    struct tree *tree;
    struct post *post; /* nullptr until it is open */
    struct switchboard *switchboard;
    struct registry *registry;
    struct venue *venue;
    struct family *family;
};

/* The parts' post and switchboard are filled in here. */
void hub_open(struct hub *hub, struct tree *tree, const struct doorbell_place *place,
              struct family_parts parts, const struct family_ops *ops, void *arg);
void hub_close(struct hub *hub);

#endif
