/*
 * Where srig calls the root agent. A caller gives one order, and gets a row for each rank that it
 * named, or a stream of events, and then MESSAGE_OVER. Orders wait until every rank has started.
 */
#ifndef RIGGING_DESK_H
#define RIGGING_DESK_H

#include "mpi/agent/control.h"
#include "mpi/contain/journal.h"
#include "mpi/tree/tree.h"

/* Returns NULL if there is no port to listen on. */
struct desk *desk_create(struct event_base *base, const struct control_setup *setup,
                         struct journal *journal, struct error *err);
void desk_destroy(struct desk *desk); /* accepts NULL */

/* final_rows is by rank, and stays the caller's. It answers for the ranks that have ended. */
void desk_open(struct desk *desk, struct tree *tree, char *const *final_rows);

void desk_hear(struct desk *desk, const struct bulletin *bulletin);

/* The step is over: tell every caller. */
void desk_close(struct desk *desk);

/* Is anything still to be sent to a caller? Accepts NULL. */
bool desk_is_behind(const struct desk *desk);

#endif
