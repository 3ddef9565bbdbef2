/*
 * How a node finds its place. It knows only srun's address, so it calls the root agent there, says
 * where it listens, and is told its position and its parent's address. Then it calls the parent.
 */
#ifndef RIGGING_JOIN_H
#define RIGGING_JOIN_H

#include "mpi/tree/link.h"
#include "mpi/tree/shape.h"

/* What the root agent tells every node. */
struct join_terms {
    struct shape shape;
    uint32_t mpi_timeout_s;
    uint32_t node_timeout_s;
    uint32_t job; /* the same in every part of a heterogeneous step */
    uint32_t step;
    bool mpi_timeout_is_firm; /* see coll.h */
    bool wants_times;         /* see stopwatch.h */
};

/* The node's side. */

struct join_request {
    struct net_address root;
    uint32_t nodes;
    uint32_t ranks;
    uint16_t port; /* where this node listens for children */
};

/* Exactly one is called, from the loop. It may destroy the join. */
struct join_ops {
    /* Must hand the link over. */
    void (*joined)(void *arg, const struct join_terms *terms, struct link *parent);
    void (*failed)(void *arg, const struct error *err);
};

struct join *join_start(struct event_base *base, const struct auth *auth,
                        const struct join_request *request, const struct join_ops *ops, void *arg);
void join_destroy(struct join *join); /* accepts nullptr */

/* The root's side. Zero it, then set the terms; the first node to call supplies the step's size. */

struct join_desk {
    struct join_terms terms;
    uint16_t port; /* where the root listens */
    uint32_t placed;
    struct net_address *addresses; /* by position */
};

/* Answer a MESSAGE_JOIN. Returns false, with no answer, if it does not fit the step. */
bool join_desk_place(struct join_desk *desk, struct link *link, struct reader *body);
void join_desk_clear(struct join_desk *desk);

#endif
