/* The site's arguments in plugstack.conf, and the user's options. */
#ifndef RIGGING_SETTINGS_H
#define RIGGING_SETTINGS_H

#include "mpi/agent/control.h"

#include <slurm/spank.h>

void settings_register_options(spank_t spank);

/* Refuse a bad variable before the job is submitted. Logs, and returns -1. */
int settings_check_environment(void);

/* The defaults, changed by the plugstack.conf line. */
int settings_read_site(int argc, char *argv[], struct control_site *site, struct error *err);

/* In srun: apply the user's option or, failing that, variable. */
void settings_apply_user(struct control_site *site);

#endif
