/* Starting, hearing and stopping an agent, from srun or slurmstepd. */
#ifndef RIGGING_LAUNCH_H
#define RIGGING_LAUNCH_H

#include "mpi/agent/control.h"

#define AGENT_PATH LIBEXEC_DIR "/rigging-agent"

/* Set by srun for the nodes. The prefix keeps it under --export=NONE. */
#define LAUNCH_TICKET_VARIABLE "SLURM_RIGGING_TICKET"

struct launch {
    pid_t pid;   /* 0 if there is no agent */
    int control; /* close-on-exec; sending on it times out */
    uint32_t job;
    uint32_t step;
};

/* Is this one of our MPI types? Accepts NULL. */
bool launch_serves(const char *mpi_type);

/* Start an agent for launch's job and step. It gets the setup, and a copy of fd unless that is -1.
 */
int launch_start(struct launch *launch, struct control_setup *setup, int fd, struct error *err);

/* Take one report, waiting for ever if the timeout is -1. Returns -1 if none came. */
int launch_hear(int socket, struct control_report *report, int timeout_ms);

/* Has it exited, or does it within the timeout? */
bool launch_await_exit(const struct launch *launch, int timeout_ms);

/* Kill it if it still runs, and collect it. The control socket stays open. */
void launch_stop(struct launch *launch);

#endif
