/* A step's agents, with the engines of --mpi=auto, in one process. */
#ifndef RIGGING_FUZZ_STEP_H
#define RIGGING_FUZZ_STEP_H

#include "mpi/agent/hub.h"
#include "mpi/pmi/server.h"
#include "tests/unit/grove.h"

enum {
    STEP_JOB = 7,
    STEP_NODES_MAX = 4,
    STEP_FANOUT = 2
};

struct step_node {
    struct world world;
    struct pmi_server *pmi;
};

/* Rank R is on node R % nodes. */
struct step {
    struct grove *grove;
    struct control_setup setup;
    struct tree *root;
    struct hub hub;
    struct step_node nodes[STEP_NODES_MAX];
};

extern struct step step;

/* No message has been delivered yet. */
void step_open(uint32_t nodes, uint32_t ranks);
void step_close(void);

/* Deliver the messages, and run what is due. */
void step_settle(void);

/* Callbacks that act on nothing. */
void step_ignore(void *arg);
void step_check_failure(void *arg, const struct failure *failure);

#endif
