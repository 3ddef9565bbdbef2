/* A program of ours that an agent starts only when a rank needs it. */
#ifndef RIGGING_HELPER_H
#define RIGGING_HELPER_H

#include "common/error.h"

#include <stddef.h>
#include <sys/types.h>

/* The descriptors become its 3, 4 and so on. Returns its pid, or -1. */
pid_t helper_start(const char *name, const char *argument, const int *fds, size_t fd_count,
                   struct error *err);

/* For a root agent: run srig, as the user's own process, which is killed if the agent dies. */
pid_t helper_start_srig(const char *command, const char *argument, const int stdio[3]);

/* Give it this long to exit, then kill it. Returns its wait status. */
int helper_collect(pid_t helper, int patience_ms);

#endif
