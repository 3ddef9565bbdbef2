/* Which node each rank of a spawn runs on. */
#ifndef RIGGING_PLACEMENT_H
#define RIGGING_PLACEMENT_H

#include "cli/allocation.h"
#include "common/reader.h"

struct placement {
    uint32_t count;
    struct allocation_node **nodes; /* by rank; for the caller to free */
    uint32_t sharing;               /* ranks that found no free CPU */
};

/* Checks the plan's commands, and counts the ranks into the allocation. */
int placement_make(struct reader plan, struct allocation *allocation, struct placement *placement,
                   struct error *err);

#endif
