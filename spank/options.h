/* The user's options and variables, read by srun, sbatch and salloc. */
#ifndef RIGGING_OPTIONS_H
#define RIGGING_OPTIONS_H

#include "spank/settings.h"

#include <slurm/spank.h>

struct options {
    bool has_mpi_timeout;
    uint32_t mpi_timeout_s;
    bool mpi_timing;
    bool contain;
    struct limits asked; /* without the site's defaults */
    bool fails_step;     /* on-fail=step */
    bool report;
    const char *events_file; /* nullptr for none */
    bool requires_fabric;
    bool reports_fabric;
    const struct impi_terms *impi; /* nullptr for none */
};

void options_register(spank_t spank, int argc, char *argv[]);

/* Add the variables and the site's say, once for each part of a step. Logs, and returns -1. */
int options_settle(void);

const struct options *options_get(void);

/* The options for the steps that this one spawns, as control.h's heritage. */
void options_bequeath(char *heritage, size_t size);

/* Open the events file of a step, to append. */
int options_open_events(uint32_t job, uint32_t step, struct error *err);

#endif
