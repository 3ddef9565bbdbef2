/* What the kernel says of one process. */
#ifndef RIGGING_PROCESS_H
#define RIGGING_PROCESS_H

#include "common/cgroup.h"

struct process_status {
    char command[16];
    char state; /* as ps shows it */
    bool is_exiting;
    pid_t parent;
    uint32_t threads;
    uint64_t resident_bytes;
};

/* A file of /proc/PID, or "" if the process is gone. */
void process_read_file(pid_t pid, const char *file, struct cgroup_text *contents);

/* Returns -1 if the process is gone. */
int process_read_status(pid_t pid, struct process_status *status);

/* Of all its threads; 0 if it is gone. */
uint64_t process_cpu_us(pid_t pid);

/* The first few hundred children of its main thread. */
void process_for_each_child(pid_t pid, void (*visit)(void *arg, pid_t child), void *arg);

/* It or a descendant that has mapped a file with this in its path, or 0. */
pid_t process_tree_maps(pid_t pid, const char *part);

/* Is it stopped by a signal, or frozen in a cgroup? */
bool process_is_suspended(pid_t pid);

/* A descriptor that is readable once the process has exited, and never stands for another. */
int process_open(pid_t pid);
int process_signal(int process, int signal_number);

/* For a helper of ours: as many descriptors as it may have. */
void process_allow_descriptors(void);

#endif
