/* In a node's agent: carries orders from the tree to the warden, and bulletins the other way. */
#ifndef RIGGING_COURIER_H
#define RIGGING_COURIER_H

#include "mpi/tree/mesh.h"

struct courier_ops {
    void (*exited)(void *arg, uint32_t local, int status);
    void (*gone)(void *arg, bool died); /* the warden; if it died, the step has been failed */
};

/* Takes over the warden's socket. The node must have been announced. */
struct courier *courier_create(struct event_base *base, struct mesh *mesh, int warden,
                               const struct courier_ops *ops, void *arg);
void courier_destroy(struct courier *courier); /* accepts nullptr */

/* Is the warden still there? Accepts nullptr. */
bool courier_is_open(const struct courier *courier);

/* Have the warden kill every rank. */
void courier_end(struct courier *courier);

#endif
