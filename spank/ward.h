/* In slurmstepd: run the node's warden. After ward_start, each does nothing if there is none. */
#ifndef RIGGING_WARD_H
#define RIGGING_WARD_H

#include "mpi/agent/control.h"
#include "task/charter.h"

/* Returns the agent's end of its stream to the warden, or -1. */
int ward_start(struct charter *charter, struct error *err);

/* In the task: wait to be contained. On failure, an empty text means that srun will say why. */
int ward_enrol(const struct control_task *task, struct error *err);

void ward_task_exited(const struct control_task *task);

/* Return once no process or cgroup of a rank is left, even if the warden has died. */
void ward_stop(void);

#endif
