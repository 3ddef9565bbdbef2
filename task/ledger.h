/*
 * The cgroups of a step's ranks, each noted before it is made. slurmstepd and the warden share the
 * file, so whichever of them survives can clear up. Safe to use in slurmstepd.
 */
#ifndef RIGGING_LEDGER_H
#define RIGGING_LEDGER_H

#include "common/cgroup.h"

struct ledger_entry {
    bool is_v2;   /* else it is in version 1's memory hierarchy */
    bool is_ours; /* else Slurm made it, and will remove it */
    char path[CGROUP_PATH_MAX];
    char home[CGROUP_PATH_MAX]; /* where its task came from */
};

/* Returns a descriptor, or -1. */
int ledger_create(void);

int ledger_add(int ledger, const struct ledger_entry *entry);

/* Slurm gives the job's user the directory above, where one of ours may have been replaced. */
bool ledger_is_genuine(int cgroup);

/*
 * Kill what is in the cgroups, and remove them. Whatever has not died in time is handed back to
 * Slurm's, or in version 1 put where Slurm puts such processes. Returns whether all is gone.
 */
bool ledger_sweep(int ledger, unsigned patience_ms);

#endif
