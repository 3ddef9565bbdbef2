/* A contained step under --mpi=auto: the engines, wired as root.c and node.c wire them. */
#ifndef RIGGING_SCALE_STEP_H
#define RIGGING_SCALE_STEP_H

#include "mpi/contain/overseer.h"
#include "mpi/pmgr/server.h"
#include "mpi/pmi/server.h"
#include "mpi/tree/join.h"
#include "mpi/tree/mesh.h"
#include "tests/scale/host.h"

enum {
    STEP_MPI_TIMEOUT_S = 30
};

struct rank {
    struct client pmgr;
    struct node *node;
    struct evbuffer *pmi;
};

struct node {
    struct host host;
    uint32_t index; /* from 0, in the order of the ranks */
    int listener;
    int warden;
    struct join *join;
    struct mesh *mesh;
    struct world world;
    struct server *pmgr;
    struct pmi_server *pmi; /* nullptr unless the node is whole: see is_whole */
    struct rank *ranks;
    uint32_t launched;
    struct event *launch;
    struct event *cue;
    bool is_hasty; /* its ranks meet among themselves as soon as it has joined */
    uint32_t meeting_nodes;
    bool is_warden_gone;
};

struct model {
    uint32_t node_count;
    uint32_t local_count;
    uint32_t fanout;
    bool is_whole; /* every node is */
    struct node *nodes;

    struct host root;
    struct join_desk desk;
    struct mesh *mesh;
    struct overseer *overseer;

    /* What has come of the phase. */
    uint64_t replies;
    uint32_t ended; /* nodes that were told to end */
    struct buffer *printed;
};

extern struct model step;

static inline uint32_t step_ranks(void)
{
    return step.node_count * step.local_count;
}

static inline uint32_t node_rank(const struct node *node, uint32_t local)
{
    return node->index * step.local_count + local;
}

void step_start_root(void);
void step_start_node(struct node *node);

/* Otherwise say what failed, and exit. */
void step_require(bool holds, const char *what);

#endif
