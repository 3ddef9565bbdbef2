/* Starting a spawn's step. */
#ifndef RIGGING_STEP_H
#define RIGGING_STEP_H

#include "cli/placement.h"

/* Become its srun. Returns only with an error. */
int step_exec(struct reader plan, const struct allocation *allocation,
              const struct placement *placement, struct error *err);

#endif
