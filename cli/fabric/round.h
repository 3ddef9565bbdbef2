/* One sweep, from the last snapshot to the next, and on to Slurm. */
#ifndef RIGGING_ROUND_H
#define RIGGING_ROUND_H

#include "fabric/sweep/config.h"

#include <signal.h>

struct round {
    const struct config *config;
    bool tells_slurm; /* after slurm_init */
    bool wants_sensors;
    bool forgets;
    bool is_service;
    bool json;
};

/* Those that cut a round short. The caller blocks them, and they are left pending. */
sigset_t round_signals(void);

/* These print what there is to say, and return an exit status. */
int round_run(const struct round *round);
int round_restore(const struct round *round); /* only give Slurm the last snapshot again */

#endif
