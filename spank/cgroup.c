#include "spank/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A line of /proc/PID/cgroup. Version 2 has no controller. */
struct membership {
    const char *controller;
    const char *path;
};

static bool is_hierarchy(const struct mntent *mount, const char *controller)
{
    if (!controller[0])
        return strcmp(mount->mnt_type, "cgroup2") == 0;
    return strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, controller);
}

static void move(pid_t pid, const char *controller, const char *path, const char *relative)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char strings[PATH_MAX];
    char file[PATH_MAX] = "";

    if (!mounts)
        return;
    while (!file[0] && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
        if (is_hierarchy(&mount, controller))
            snprintf(file, sizeof(file), "%s%s%s/cgroup.procs", mount.mnt_dir, path, relative);
    }
    endmntent(mounts);

    int fd = open(file, O_WRONLY | O_CLOEXEC);

    if (fd >= 0) {
        dprintf(fd, "%d", pid);
        close(fd);
    }
}

/* Returns how many of the visits made a move. */
static int for_each_cgroup(pid_t member, pid_t pid,
                           bool (*visit)(pid_t pid, const struct membership *cgroup))
{
    char line[PATH_MAX];
    int moves = 0;

    snprintf(line, sizeof(line), "/proc/%d/cgroup", member);

    FILE *list = fopen(line, "re");

    if (!list)
        return 0;
    while (fgets(line, sizeof(line), list)) {
        char *rest = line;

        strsep(&rest, ":");

        char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");

        if (path)
            moves += visit(pid, &(struct membership){strsep(&controllers, ","), path});
    }
    fclose(list);
    return moves;
}

static bool is_version_1_job(const struct membership *cgroup)
{
    return cgroup->controller[0] && strstr(cgroup->path, "/job_");
}

static bool charge(pid_t pid, const struct membership *cgroup)
{
    if (!is_version_1_job(cgroup) || strcmp(cgroup->controller, "memory") != 0)
        return false;
    move(pid, cgroup->controller, cgroup->path, "");
    return true;
}

/* In version 2, slurmstepd is in SCOPE/JOB/STEP/slurm and retires to SCOPE/system. */
static bool release(pid_t pid, const struct membership *cgroup)
{
    if (is_version_1_job(cgroup))
        move(pid, cgroup->controller, "", "");
    else if (!cgroup->controller[0] && strcmp(basename(cgroup->path), "slurm") == 0)
        move(pid, cgroup->controller, cgroup->path, "/../../../system");
    else
        return false;
    return true;
}

void cgroup_charge_to_step(pid_t pid)
{
    for_each_cgroup(getpid(), pid, charge);
}

bool cgroup_release_from_step(pid_t pid)
{
    for_each_cgroup(pid, pid, release);
    return for_each_cgroup(pid, pid, release) == 0;
}
