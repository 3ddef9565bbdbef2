/* Control groups of either version. A cgroup is held as an open directory. */
#ifndef RIGGING_CGROUP_H
#define RIGGING_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

/* Version 1 has a hierarchy for each controller. This names version 2's only one. */
#define CGROUP_V2 ""

/* The extended attribute that marks a contained rank's version 2 cgroup. */
#define CGROUP_RANK_MARK "user.rigging"

enum {
    CGROUP_PATH_MAX = 512
};

struct cgroup_place {
    int hierarchy_id;
    char path[CGROUP_PATH_MAX]; /* begins with "./", so it opens beneath the hierarchy */
};

/* Where a process is. Returns -1 if it is gone, or there is no such hierarchy. */
int cgroup_find(pid_t pid, const char *controller, struct cgroup_place *place);

/* These return a descriptor, or -1. */
int cgroup_open_hierarchy(const char *controller);
int cgroup_open(int above, const char *path);
int cgroup_open_of(pid_t pid, const char *controller);

[[gnu::format(printf, 3, 4)]]
int cgroup_write(int cgroup, const char *file, const char *format, ...);

/* The text of a file of cgroupfs or /proc, cut to fit; "" if it cannot be read. */
struct cgroup_text {
    char text[4096];
};

void cgroup_read(int directory, const char *file, struct cgroup_text *contents);
void cgroup_read_again(int fd, struct cgroup_text *contents);

/* The number on the line that begins with this word, or 0. */
uint64_t cgroup_field(const struct cgroup_text *contents, const char *word);

void cgroup_for_each_process(int cgroup, void (*visit)(void *arg, pid_t pid), void *arg);

/*
 * Move a process out of a Slurm job's cgroups, to where slurmstepd goes before it removes them.
 * The kernel silently leaves one that has begun to exit.
 */
void cgroup_leave_job(pid_t pid);

#endif
