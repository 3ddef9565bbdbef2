/*
 * The root agent's part in a timeout. When a node reports a stalled collective, every node is asked
 * which of its ranks have not entered it, and the step fails with their names.
 */
#ifndef RIGGING_ROLLCALL_H
#define RIGGING_ROLLCALL_H

#include "mpi/tree/tree.h"

#include <event2/event.h>

struct rollcall *rollcall_create(struct event_base *base, struct tree *tree);
void rollcall_destroy(struct rollcall *rollcall); /* accepts nullptr */

#endif
