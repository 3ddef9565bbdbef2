/* The library's one state, from pmgr_init to pmgr_finalize. */
#ifndef RIGGING_PMGR_SESSION_H
#define RIGGING_PMGR_SESSION_H

#include "mpi/pmgr/client/channel.h"

struct session {
    int rank;
    int ranks;
    bool has_launcher;
    bool open;
    struct channel channel; /* a lone rank needs none */
};

extern struct session session;

#endif
