/* A job's nodes, and how much room its running steps leave on them. */
#ifndef RIGGING_ALLOCATION_H
#define RIGGING_ALLOCATION_H

#include "common/error.h"

#include <stdint.h>
#include <uthash.h>

struct allocation_node {
    char *name;
    uint32_t slots; /* its CPUs, in ranks */
    uint32_t used;
    UT_hash_handle hh;
};

struct allocation {
    uint32_t job;    /* 0 for none: any name is then taken for a node */
    uint32_t leader; /* the first part of a heterogeneous job; otherwise 0 */
    uint32_t part;
    struct allocation_node *nodes; /* a table, in Slurm's order */
};

int allocation_load(struct allocation *allocation, uint32_t job, uint32_t cpus_per_task,
                    struct error *err);
void allocation_clear(struct allocation *allocation);

/* By Slurm's name for it or its host name, in any case and with any domain. nullptr if there is
 * none.
 */
struct allocation_node *allocation_find(struct allocation *allocation, const char *name);

#endif
