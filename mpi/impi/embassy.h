/* A node agent's part in --impi: it starts the relay, holds the tasks for it, and ends it. */
#ifndef RIGGING_IMPI_EMBASSY_H
#define RIGGING_IMPI_EMBASSY_H

#include "mpi/agent/control.h"
#include "mpi/tree/tree.h"

#include <event2/event.h>

/* changed is called when it may have become ready or done. All of these accept nullptr. */
struct embassy *embassy_create(struct event_base *base, struct tree *tree,
                               const struct control_setup *setup, void (*changed)(void *arg),
                               void *arg);
void embassy_destroy(struct embassy *embassy);

/* The node has been announced. */
void embassy_open(struct embassy *embassy);

bool embassy_is_ready(const struct embassy *embassy);
void embassy_put_environment(const struct embassy *embassy, uint32_t local,
                             struct buffer *environment);
void embassy_boots(struct embassy *embassy, uint32_t local); /* its MPI is starting */
void embassy_exited(struct embassy *embassy, uint32_t local, int status);

/* The step is ending, so the other clients must see its connections close. */
void embassy_end(struct embassy *embassy);
bool embassy_is_done(const struct embassy *embassy);

#endif
