/*
 * The name service, in the root agent. Its letters hold:
 *
 *   POST_PUBLISH    whether the first reading removes them, then names, each with its bytes.
 *                   All are published, or none.
 *   POST_LOOKUP     how many to wait for, for how many seconds (0 for no limit), then names.
 *                   The answer has each that was found, its publisher's step and rank, and
 *                   its bytes.
 *   POST_UNPUBLISH  names; with none, all of the sender's.
 *
 * A name stays with its publisher's step. A look-up that fails here is put to the job's other
 * steps, as POST_PEEK, and again whenever one of them sends POST_NEWS of a publication.
 *
 * A name begins with a letter for its protocol, whose values the others could not read.
 */
#ifndef RIGGING_REGISTRY_H
#define RIGGING_REGISTRY_H

#include "mpi/world/switchboard.h"

#define REGISTRY_PMI "s"
#define REGISTRY_PMIX "x"

struct registry *registry_create(struct event_base *base, struct post *post,
                                 struct switchboard *board, uint32_t step);
void registry_destroy(struct registry *registry); /* accepts nullptr */

#endif
