/* A sweep's findings in Slurm's node records. Only what differs is sent. */
#ifndef RIGGING_PUBLISH_H
#define RIGGING_PUBLISH_H

#include "fabric/slurm/board.h"
#include "fabric/sweep/config.h"

struct publication {
    uint32_t nodes; /* that have a link */
    uint32_t updates;
    uint32_t spared; /* nodes not drained, as so many are bad that the fault is the fabric's */
};

/* With a nullptr fabric, take back everything of ours. */
int publish(const struct fabric *fabric, const struct config *config, const struct board *board,
            struct publication *done, struct error *err);

#endif
