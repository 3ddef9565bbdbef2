/* In the root agent: turns the wardens' bulletins into what the user sees. */
#ifndef RIGGING_OVERSEER_H
#define RIGGING_OVERSEER_H

#include "mpi/agent/control.h"
#include "mpi/tree/tree.h"

#include <event2/event.h>

typedef void overseer_voice(const struct control_report *report);

/* Takes over the events file, which may be -1. */
struct overseer *overseer_create(struct event_base *base, const struct control_setup *setup,
                                 int events, overseer_voice *tell_srun);
void overseer_destroy(struct overseer *overseer); /* accepts nullptr */

/* The first node has called, so the step's size is known. */
void overseer_open(struct overseer *overseer, struct tree *tree);

struct desk *overseer_desk(const struct overseer *overseer);

/* Are accounts still coming in, with more to come? Accepts nullptr. */
bool overseer_is_collecting(const struct overseer *overseer);

/* If a failure is waiting for an earlier one to turn up, name it now. */
void overseer_decide(struct overseer *overseer);

/* Say the last words, and give srun's exit code where the tasks' own would mislead. */
void overseer_conclude(struct overseer *overseer, struct control_report *done);

#endif
