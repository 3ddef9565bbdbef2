/*
 * What rigging.so offers to the MPI types. Slurm loads the two apart, so an MPI type finds this
 * symbol in the library that is already loaded under the name rigging.so.
 */
#ifndef RIGGING_BRIDGE_H
#define RIGGING_BRIDGE_H

struct bridge {
    /* In srun, once for each heterogeneous part. begin says whether the root agent runs. */
    bool (*begin)(void);
    int (*end)(void); /* returns srun's exit code, or 0 to leave it to the tasks */
};

extern const struct bridge rigging_bridge;

#endif
