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
#include "mpi/coll/stopwatch.h"

#include <event2/event.h>

struct coll_ops {
    /* The collective is over; spans has an entry per local rank. Must not enter the next one. */
    void (*complete)(void *arg, enum pattern_kind kind, struct buffer *result,
                     const struct span *spans);
    /* Enter any calls that have been made but not yet noticed. May be nullptr. */
    void (*poll)(void *arg);
};

struct coll_timeout {
    uint32_t seconds; /* from the first local call to the result; 0 for no limit */
    bool is_firm;     /* else it spares all but a program's first PMI or PMIx call, as MPI_Finalize
                         makes one */
    bool (*is_suspended)(void *arg); /* if so, the time does not count */
    void *arg;
};

/* Create it before the first message arrives, and use it only after tree_announce. */
struct coll *coll_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                         const struct coll_timeout *timeout, struct stopwatch *stopwatch);
void coll_destroy(struct coll *coll); /* accepts nullptr */

/* Take the results of these kinds. */
void coll_serve(struct coll *coll, enum pattern_kind first, enum pattern_kind last,
                const struct coll_ops *ops, void *arg);

/* What a local rank does while it is in a collective takes effect, in order, once that is over. */

/* It makes a valid call, with its input. */
void coll_enter(struct coll *coll, uint32_t local, const struct pattern_call *call,
                const void *input, size_t length);

/* It leaves its epoch, or all of them. how continues "rank 2 on n3 ". */
void coll_leave(struct coll *coll, uint32_t local, bool for_good, const char *how);

#endif
