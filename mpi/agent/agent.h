/* The agent's two roles. Each runs the loop until the step is over. */
#ifndef RIGGING_AGENT_H
#define RIGGING_AGENT_H

#include "mpi/agent/control.h"

#include <event2/event.h>

enum {
    AGENT_CONTROL_FD = 0
};

/* Beside srun: places nodes in the tree, and turns their failures into one verdict. */
void root_run(struct event_base *base, const struct control_setup *setup,
              const int fds[CONTROL_ROOT_FDS]);

/* Beside slurmstepd: serves the node's ranks, and relays for the nodes below. */
void node_run(struct event_base *base, const struct control_setup *setup, int pmgr_socket,
              int warden);

#endif
