/* The step as PMI and PMIx see it from one node. */
#ifndef RIGGING_WORLD_H
#define RIGGING_WORLD_H

#include "mpi/coll/coll.h"
#include "mpi/world/layout.h"
#include "mpi/world/name.h"
#include "mpi/world/post.h"
#include "mpi/world/topology.h"

struct world_task {
    pid_t pid;
    uint32_t application; /* within its heterogeneous part */
    bool owes_init;       /* its parent waits for it to call MPI_Init */
    bool has_exited;
};

/* What rigging-child has said, if the step was spawned. */
struct world_origin {
    uint32_t applications; /* 0 if it was not */
    bool has_parent;
    struct post_address parent;
};

struct world {
    /* From the agent; borrowed. */
    struct event_base *base;
    struct tree *tree;
    struct coll *coll;
    struct stopwatch *stopwatch;
    uint32_t local_count;
    uint32_t firm_timeout_s; /* 0 unless the user gave one */
    const char *scratch;
    uint32_t job;
    uint32_t step;
    void (*changed)(void *arg); /* the layout or the topology has come, or the step is released */
    void (*boots)(void *arg, uint32_t local); /* a rank has called PMI's or PMIx's init */
    void *arg;

    struct world_name name;
    struct world_origin origin;
    struct post *post;
    struct topology *topology;
    struct world_task *tasks; /* by local rank */
    uint32_t started_count;   /* those that failed to start included */
    bool is_released;         /* no rank of the step is left to ask for anything */

    /* The layout's seats: at the top those so far, and elsewhere all or none. */
    struct buffer *seats;
    uint32_t seat_count;
    struct layout *layout;
};

/* Fill in the rest, before the first message arrives. */
void world_open(struct world *world);
void world_close(struct world *world);

/* Once, after tree_announce. The name and the ranks are taken from the tree. */
void world_take_seat(struct world *world, struct layout_node seat);

/* nullptr until every node has taken its seat. */
const struct layout *world_layout(struct world *world);

/* These need the layout. */
const struct layout_node *world_node(const struct world *world);
uint32_t world_application(const struct world *world, uint32_t local);

static inline uint32_t world_rank(const struct world *world, uint32_t local)
{
    return tree_node(world->tree, TREE_SELF)->ranks[local];
}

#endif
