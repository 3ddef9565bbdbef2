/*
 * Collectives over the tree, for any bootstrap protocol. One is in progress at a time: an agent
 * waits for its own ranks and its children, sends one message up, and gets one back. So memory is
 * bounded by one collective, and each hop can check that all its callers agree.
 *
 * A rank may leave and come back, as when a script runs two programs. Its epoch counts how often
 * it has left. A call fails the step as soon as any rank is known to have left that epoch.
 */
#ifndef RIGGING_COLL_H
#define RIGGING_COLL_H

#include "mpi/coll/blocks.h"

#include <event2/event.h>

#define COLL_LAST_EPOCH (UINT32_MAX - 1) /* leaving it means leaving for good */

struct coll_ops {
    /* The collective is over; spans has an entry per local rank. Must not enter the next one. */
    void (*complete)(void *arg, struct buffer *result, const struct span *spans);
    /* Enter any calls that have been made but not yet noticed. */
    void (*poll)(void *arg);
};

struct coll_timeout {
    uint32_t seconds;                /* from the first local call to the result; 0 for no limit */
    bool (*is_suspended)(void *arg); /* if so, the time does not count */
    void *arg;
};

/* Create it before the first message arrives, and use it only after tree_announce. */
struct coll *coll_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                         const struct coll_timeout *timeout);
void coll_destroy(struct coll *coll); /* accepts NULL */

void coll_serve(struct coll *coll, const struct coll_ops *ops, void *arg);

/* A local rank makes a valid call, with its input. It may not call again before the result. */
void coll_enter(struct coll *coll, uint32_t local, uint32_t epoch, const struct pattern_call *call,
                const void *input, size_t length);

/* A local rank that is in no collective has left an epoch. how continues "rank 2 on n3 ". */
void coll_leave(struct coll *coll, uint32_t local, uint32_t epoch, const char *how);

#endif
