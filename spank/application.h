/* Which line of a --multi-prog file a task runs: its MPI_APPNUM. */
#ifndef RIGGING_APPLICATION_H
#define RIGGING_APPLICATION_H

#include <stdint.h>

struct application {
    uint32_t number;
    uint32_t count;
};

/* From the step's arguments, and the rank within its heterogeneous part. Otherwise it is 0 of 1. */
struct application application_find(int argc, char *const argv[], uint32_t rank);

#endif
