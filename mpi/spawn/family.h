/*
 * In the root agent: the steps that this one has spawned, and the one that spawned it. A child's
 * srun is the agent's own child process, and dies with it. It writes straight to the parent srun's
 * output.
 */
#ifndef RIGGING_FAMILY_H
#define RIGGING_FAMILY_H

#include "mpi/agent/control.h"
#include "mpi/world/switchboard.h"

struct family_ops {
    void (*failed)(void *arg,
                   const struct failure *failure); /* a child, such that this step must end */
    void (*changed)(void *arg);                    /* a child has ended */
};

/* All borrowed. */
struct family_parts {
    struct event_base *base;
    const struct control_setup *setup;
    struct post *post;
    struct switchboard *switchboard;
    int output;
    int errors;
};

struct family *family_create(const struct family_parts *parts, const struct family_ops *ops,
                             void *arg);
void family_destroy(struct family *family);

bool family_has_children(const struct family *family);

/* Kill the children, and start no more. */
void family_end(struct family *family);

/* The highest of the children's. */
uint8_t family_exit_code(const struct family *family);

/* Tell the parent, if there is one, that this step's ranks were not cut short. */
void family_take_leave(struct family *family);

#endif
