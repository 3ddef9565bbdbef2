/* Starting and stopping a process of ours, from srun or slurmstepd. */
#ifndef RIGGING_LAUNCH_H
#define RIGGING_LAUNCH_H

#include "mpi/agent/control.h"

#define AGENT_PATH LIBEXEC_DIR "/rigging-agent"

/* Set by srun for the nodes. The prefix keeps them under --export=NONE. */
#define LAUNCH_TICKET_VARIABLE "SLURM_RIGGING_TICKET"
#define LAUNCH_LIMITS_VARIABLE "SLURM_RIGGING_TICKET_LIMITS"
#define LAUNCH_FOLLOW_VARIABLE "SLURM_RIGGING_TICKET_FOLLOW"
#define LAUNCH_IMPI_VARIABLE                                                                       \
    "SLURM_RIGGING_TICKET_IMPI" /* "-" for mpi=apart or else "+", and any interface */
#define LAUNCH_REFUSAL_VARIABLE "SLURM_RIGGING_TICKET_REFUSED"
#define LAUNCH_REQUIRE_VARIABLE "SLURM_RIGGING_TICKET_REQUIRE" /* sbatch sets these two as well */
#define LAUNCH_REPORT_VARIABLE "SLURM_RIGGING_TICKET_REPORT"

struct launch {
    pid_t pid;       /* 0 if there is no process */
    int process;     /* its pidfd */
    int control;     /* the other end of its standard input; sending on it times out */
    int patience_ms; /* for launch_ask; 0 for the usual */
};

struct launch_plan {
    const char *path;
    const char *role; /* with the job and step, its label in ps */
    uint32_t job;
    uint32_t step;
    bool detached; /* not a child of the caller, as some proctrack plugins signal all of those */

    /* The first message on the control socket, if any. */
    const void *setup;
    size_t setup_size;
    const int *fds;
    size_t fd_count;
};

/* Which of our MPI types is it? Accepts nullptr. */
enum control_mpi launch_mpi_of(const char *mpi_type);

int launch_start(struct launch *launch, const struct launch_plan *plan, struct error *err);

/* From a task: send a request with a socket of its own, and wait there for the answer. fd may be
 * nullptr. */
int launch_ask(const struct launch *launch, const void *request, size_t request_size, void *answer,
               size_t answer_size, int *fd);

/* Take one report from an agent, waiting for ever if the timeout is -1. Returns -1 if none came. */
int launch_hear(int socket, struct control_report *report, int timeout_ms);

/* Has it closed its end, or does it within the timeout? */
bool launch_await_exit(const struct launch *launch, int timeout_ms);

/* Kill it if it still runs, and collect it. The control socket stays open. */
void launch_stop(struct launch *launch);

#endif
