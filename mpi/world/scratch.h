/* The step's directory on a node, for its topology and PMIx's files. Made only if it is needed. */
#ifndef RIGGING_SCRATCH_H
#define RIGGING_SCRATCH_H

#define SCRATCH_TOPOLOGY "/topology.xml"

/* Returns 0 if it is there, and the user's own. */
int scratch_make(const char *path);

/* Call it only as the step's user. */
void scratch_remove(const char *path);

#endif
