/*
 * Collectives of only some ranks, which meet in the root agent. A POST_MEET letter holds how many
 * ranks are to meet, how many of them it speaks for, a timeout in seconds (0 for none), the
 * meeting's name as bytes, and then its data. Each answer has the meeting's own number, then all
 * the data.
 */
#ifndef RIGGING_VENUE_H
#define RIGGING_VENUE_H

#include "mpi/world/post.h"

#include <event2/event.h>

struct venue *venue_create(struct event_base *base, struct post *post);
void venue_destroy(struct venue *venue); /* accepts NULL */

#endif
