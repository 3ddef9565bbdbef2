/* In srun: run the root agent, print its verdict, and see that a failed step ends. */
#ifndef RIGGING_CLIENT_H
#define RIGGING_CLIENT_H

#include <slurm/spank.h>

/* Does nothing for a step that does not ask for us. Logs, and returns -1. */
int client_start(spank_t spank, int argc, char *argv[]);

void client_stop(void);

#endif
