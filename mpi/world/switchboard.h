/*
 * In the root agent: carries letters to and from the job's other steps, over links to their root
 * agents that are made when first needed. A request for a step that is gone is answered here.
 */
#ifndef RIGGING_SWITCHBOARD_H
#define RIGGING_SWITCHBOARD_H

#include "mpi/tree/doorbell.h"
#include "mpi/world/post.h"

/* site is this step's place; the others differ in step and pid. */
struct switchboard *switchboard_create(struct event_base *base, uint32_t job,
                                       const struct doorbell_place *site, struct post *post);
void switchboard_destroy(struct switchboard *board); /* accepts nullptr */

/* A step that had a link is gone. */
void switchboard_on_gone(struct switchboard *board, void (*gone)(void *arg, uint32_t step),
                         void *arg);

/* Slurm has been asked for the job's steps, and each has answered or failed to. */
void switchboard_on_surveyed(struct switchboard *board, void (*surveyed)(void *arg), void *arg);
void switchboard_survey(struct switchboard *board);

void switchboard_dial(struct switchboard *board, uint32_t step, uint32_t srun_pid,
                      const char *host);

/* Take over a caller that has sent MESSAGE_HELLO, if it is of this job. */
bool switchboard_adopt(struct switchboard *board, struct link *link, struct reader *hello);

/* Send a copy to the root agent of each step that has a link. Returns how many. */
uint32_t switchboard_broadcast(struct switchboard *board, struct letter letter);

bool switchboard_is_gone(const struct switchboard *board, uint32_t step);

#endif
