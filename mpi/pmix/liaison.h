/* PMIx on one node, as the agent sees it. See parley.h. */
#ifndef RIGGING_PMIX_LIAISON_H
#define RIGGING_PMIX_LIAISON_H

#include "mpi/world/world.h"

/* Returns nullptr if it cannot listen. */
struct liaison *liaison_create(struct world *world, struct error *err);
void liaison_destroy(struct liaison *liaison); /* accepts nullptr */

void liaison_put_environment(const struct liaison *liaison, uint32_t local,
                             struct buffer *environment);

/* Start the host now, and not at a rank's first call. The ranks are to wait while it is awaited. */
void liaison_start_early(struct liaison *liaison);
bool liaison_is_awaited(const struct liaison *liaison);

/* The world has changed. */
void liaison_resume(struct liaison *liaison);

void liaison_exited(struct liaison *liaison, uint32_t local, int status);

/* Can no other node still ask for this one's data? */
bool liaison_is_done(const struct liaison *liaison);

#endif
