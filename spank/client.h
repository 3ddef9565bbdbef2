/* In srun: run the root agent, print what it says, and see that a failed step ends. */
#ifndef RIGGING_CLIENT_H
#define RIGGING_CLIENT_H

#include <slurm/spank.h>

int client_prepare(void);

/* Called once for each part of the step. Logs, and returns -1. */
int client_options_read(int argc, char *argv[]);

/* Does nothing for a step that does not ask for us. After a failure, which it logs, no task runs.
 */
int client_start(spank_t spank, int argc, char *argv[]);

void client_stop(void);

/* Tell the nodes of --fabric. sbatch does so too, for the batch script. */
int client_pass_fabric(void);

/* After the step: the sweeper's part of --fabric=report. */
void client_report(void);

#endif
