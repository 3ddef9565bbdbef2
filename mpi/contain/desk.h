/*
 * Where srig calls the root agent. A caller gives one order, and gets a row for each rank that it
 * named, or a stream of events, and then MESSAGE_OVER. Orders wait until every rank has started.
 */
#ifndef RIGGING_DESK_H
#define RIGGING_DESK_H

#include "mpi/agent/control.h"
#include "mpi/contain/journal.h"
#include "mpi/tree/link.h"
#include "mpi/tree/tree.h"

struct desk *desk_create(const struct control_setup *setup, struct journal *journal);
void desk_destroy(struct desk *desk); /* accepts nullptr */

/* final_rows is by rank, and stays the caller's. It answers for the ranks that have ended. */
void desk_open(struct desk *desk, struct tree *tree, char *const *final_rows);

/* Take over a caller, with its first message. */
void desk_receive(struct desk *desk, struct link *link, uint32_t type, struct reader *body);

void desk_hear(struct desk *desk, const struct bulletin *bulletin);

/* The step is over: tell every caller. */
void desk_close(struct desk *desk);

/* Is anything still to be sent to a caller? Accepts nullptr. */
bool desk_is_behind(const struct desk *desk);

#endif
