/*
 * What rigging.so asks of rigging-fabric: one request on its standard input, a SOCK_SEQPACKET
 * socket, and one answer. A device or a controller that hangs holds up only that process.
 */
#ifndef RIGGING_CHECK_H
#define RIGGING_CHECK_H

#include <stdint.h>

#define CHECK_DIRECTORY "/run/rigging-fabric"
#define CHECK_WHOLE_JOB UINT32_MAX

enum {
    CHECK_CONTROLLER_TIMEOUT_MS = 20000
};

enum check_task {
    /* On a node, as root. */
    CHECK_PROLOG,    /* goes on after its answer, to tell slurmctld */
    CHECK_TIMED_OUT, /* only tell slurmctld that the prolog's check did */
    CHECK_NODE,      /* are its links good now? */
    CHECK_NODE_RISE, /* which of their counters have risen during the job? */

    /* Anywhere, from what slurmctld and the sweeper know. */
    CHECK_JOB,
    CHECK_JOB_RISE
};

struct check_request {
    enum check_task task;
    uint32_t job;
    uint32_t step; /* for CHECK_JOB */
    uint32_t timeout_ms;
    bool is_first; /* for CHECK_PROLOG: this node speaks for the job */
    char node[256];
};

struct check_answer {
    bool is_good;
    char text[8192]; /* printable lines, or "" */
};

#endif
