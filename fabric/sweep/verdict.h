#ifndef RIGGING_VERDICT_H
#define RIGGING_VERDICT_H

#include "fabric/sweep/config.h"

/* Give each link its verdict and reason, once after each survey. */
void verdict_pass(struct fabric *fabric, const struct config *config);

#endif
