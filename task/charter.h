/*
 * What rigging.so says to the warden, whose standard input is one end of a SOCK_SEQPACKET pair:
 * the charter, then an ENROL and an EXIT for each task. The warden closes its end when every tree
 * is gone.
 */
#ifndef RIGGING_CHARTER_H
#define RIGGING_CHARTER_H

#include "common/limits.h"

#include <sys/types.h>

enum {
    CHARTER_VERSION = 1,          /* raise it when a structure changes */
    CHARTER_KILL_PATIENCE_S = 10, /* a process that survives SIGKILL for longer is unkillable */
};

/* The descriptors that come with the charter. */
enum {
    CHARTER_FD_AGENT,    /* a stream of orders and bulletins */
    CHARTER_FD_LEDGER,   /* see ledger.h */
    CHARTER_FD_SENTINEL, /* see sentinel.h; may be left out */
    CHARTER_FDS
};

struct charter {
    uint32_t version;
    uint32_t job;
    uint32_t step;
    uint32_t local_count;
    pid_t stepd;
    uint64_t step_bytes; /* the step's memory on this node, or 0 if Slurm gave it no amount */
    struct limits_policy policy;
    bool follow;              /* send routine events from the start */
    struct limits_text asked; /* the job's own text, unchecked */
};

enum charter_event {
    CHARTER_ENROL,
    CHARTER_EXIT
};

/*
 * An ENROL comes from the task, with a socket of its own making that shows who it is. It is
 * answered there with one byte, CHARTER_GO or CHARTER_STOP.
 */
struct charter_task {
    enum charter_event event;
    uint32_t local;
    uint32_t rank;
    int status; /* EXIT */
    char node[256];
};

enum {
    CHARTER_STOP, /* the user is told why, once for the step */
    CHARTER_GO
};

#endif
