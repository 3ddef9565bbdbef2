/*
 * A node's word to the root agent that a collective has stalled. Every node that waits says so at
 * about the same time, and one is enough to start a roll call, so an agent passes on one a second.
 */
#ifndef RIGGING_ALARM_H
#define RIGGING_ALARM_H

#include "mpi/tree/tree.h"

#include <event2/event.h>

struct alarm *alarm_create(struct event_base *base, struct tree *tree);
void alarm_destroy(struct alarm *alarm);

/* number is the collective's; text says who waited, and in what. */
void alarm_raise(struct alarm *alarm, uint32_t number, const char *text);

#endif
