/*
 * A node's agent may outlive its ranks, outside the job's cgroups, until srun is done with the
 * step. Root sees that it lasts no longer than the job, and clears up after it.
 */
#ifndef RIGGING_VIGIL_H
#define RIGGING_VIGIL_H

#include "spank/launch.h"

/* What rigging-keeper is sent, with these descriptors of the agent. */
struct vigil {
    uint32_t job;
    uint32_t step;
    struct launch agent;
    struct control_setup setup;
};

enum {
    VIGIL_FD_PROCESS,
    VIGIL_FD_CONTROL,
    VIGIL_FDS
};

/* Wait for the agent's end. Both of these close its descriptors. */
void vigil_keep(struct vigil *vigil);

/* Have rigging-keeper wait instead. If that cannot start, the agent is killed. */
int vigil_hand_over(struct vigil *vigil, struct error *err);

#endif
