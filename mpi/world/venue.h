/*
 * Collectives of only some ranks, or of several steps, which meet in the root agent of the lowest
 * step. A POST_MEET letter holds the steps and the meeting's name, each as bytes; how many ranks of
 * the sender's step are to meet, and how many of them it speaks for; a timeout in seconds, or 0;
 * and then its data. Each answer has the meeting's own number, then all the data.
 *
 * A name is a purpose, as text, then the step and rank of each member. A negative rank means all.
 */
#ifndef RIGGING_VENUE_H
#define RIGGING_VENUE_H

#include "mpi/world/switchboard.h"

struct venue *venue_create(struct event_base *base, struct post *post,
                           const struct switchboard *board, uint32_t step);
void venue_destroy(struct venue *venue); /* accepts nullptr */

/* Fail the meetings that need a step which is gone. */
void venue_review(struct venue *venue);

#endif
