/* In slurmstepd: run the node's agent and warden. Each does nothing for a step that does not ask
 * for us. */
#ifndef RIGGING_REMOTE_H
#define RIGGING_REMOTE_H

#include <slurm/spank.h>

/* A failure here is reported by remote_task_start. */
void remote_start(spank_t spank, int argc, char *argv[]);

void remote_task_forked(void);

/* In the task, as the user: get its environment, and be contained. Logs, and returns -1. */
int remote_task_start(spank_t spank);

void remote_task_exited(spank_t spank);

/* Wait for them to finish. */
void remote_stop(void);

#endif
