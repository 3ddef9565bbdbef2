/* What PMI and PMIx call a step. */
#ifndef RIGGING_WORLD_NAME_H
#define RIGGING_WORLD_NAME_H

#include "common/text.h"

#include <stdio.h>
#include <string.h>

struct world_name {
    char text[32];
};

/* Open MPI 5 tells a job's worlds apart by the number after the '@'. */
static inline struct world_name world_name_of(uint32_t job, uint32_t step)
{
    struct world_name name;

    snprintf(name.text, sizeof(name.text), "slurm-%u@%u", job, step + 1);
    return name;
}

/* Returns false unless it names a step of this job. */
static inline bool world_step_of(uint32_t job, const char *name, uint32_t *step)
{
    const char *number = strchr(name, '@');

    return number && text_parse_number(number + 1, 1, UINT32_MAX, step) == 0 &&
           strcmp(name, world_name_of(job, --*step).text) == 0;
}

#endif
