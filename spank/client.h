/* In srun: run the root agent, print what it says, and see that a failed step ends. */
#ifndef RIGGING_CLIENT_H
#define RIGGING_CLIENT_H

#include <slurm/spank.h>

int client_prepare(void);

/* Called once for each part of the step. Logs, and returns -1. */
int client_options_read(int argc, char *argv[]);

/* Does nothing for a step that does not ask for us. Logs, and returns -1. */
int client_start(spank_t spank, int argc, char *argv[]);

void client_stop(void);

#endif
