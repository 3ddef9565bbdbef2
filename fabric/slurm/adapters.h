/* Which of Slurm's nodes an adapter is in. */
#ifndef RIGGING_FABRIC_ADAPTERS_H
#define RIGGING_FABRIC_ADAPTERS_H

#include "fabric/slurm/board.h"

/* Give each adapter its node: by description, by the GUIDs that nodes report, or as it was. */
void adapters_map(struct fabric *fabric, const struct board *board);

#endif
