/* The node's tasks: the processes that slurmstepd started, one per local rank. */
#ifndef RIGGING_TASKS_H
#define RIGGING_TASKS_H

#include <stdint.h>
#include <sys/types.h>

struct task {
    pid_t pid;       /* 0 until it has started */
    bool is_waiting; /* to start, on this socket */
    int socket;
    bool exited;
    bool collected; /* by slurmstepd, which may say so before the warden does */
    int status;     /* if collected */
};

struct tasks {
    struct task *all; /* by local rank */
    uint32_t count;
    uint32_t exited_count;
};

/* Kill the live ones and their process group. slurmstepd then clears away whatever remains. */
void tasks_kill(const struct tasks *tasks);

bool tasks_are_collected(const struct tasks *tasks);

/* Are all the live ones stopped or frozen, as by scontrol suspend? */
bool tasks_are_suspended(const struct tasks *tasks);

#endif
