#include "common/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A line of /proc/PID/cgroup. */
struct membership {
    char controllers[128];
    struct cgroup_place place;
};

static FILE *open_memberships(pid_t pid)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
    return fopen(path, "re");
}

static bool next_membership(FILE *list, struct membership *member)
{
    char line[PATH_MAX];

    while (list && fgets(line, sizeof(line), list)) {
        char *rest = line;
        const char *id = strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");

        if (!path || snprintf(member->place.path, CGROUP_PATH_MAX, ".%s", path) >= CGROUP_PATH_MAX)
            continue;
        member->place.hierarchy_id = (int)strtol(id, nullptr, 10);
        snprintf(member->controllers, sizeof(member->controllers), "%s", controllers);
        return true;
    }
    return false;
}

int cgroup_find(pid_t pid, const char *controller, struct cgroup_place *place)
{
    FILE *list = open_memberships(pid);
    struct membership member;
    bool found = false;

    while (!found && next_membership(list, &member)) {
        for (char *rest = member.controllers; rest && !found;)
            found = strcmp(strsep(&rest, ","), controller) == 0;
    }
    if (list)
        fclose(list);
    if (found)
        *place = member.place;
    errno = ENOENT;
    return found ? 0 : -1;
}

static bool is_hierarchy(const struct mntent *mount, const char *controller)
{
    if (!controller[0])
        return strcmp(mount->mnt_type, "cgroup2") == 0;
    return strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, controller);
}

/* For a node with version 1 alone. Only for that: a new mount resets the options of the others. */
static int mount_unseen(void)
{
    int context = (int)syscall(SYS_fsopen, "cgroup2", FSOPEN_CLOEXEC);
    int top = -1;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0)
        top = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return top;
}

int cgroup_open_hierarchy(const char *controller)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char strings[PATH_MAX];
    bool found = false;

    if (!mounts)
        return -1;
    while (!found && getmntent_r(mounts, &mount, strings, sizeof(strings)))
        found = is_hierarchy(&mount, controller);
    endmntent(mounts);
    if (found)
        return cgroup_open(AT_FDCWD, mount.mnt_dir);
    return controller[0] ? -1 : mount_unseen();
}

int cgroup_open(int above, const char *path)
{
    return openat(above, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_path(const char *controller, const char *path)
{
    int hierarchy = cgroup_open_hierarchy(controller);

    if (hierarchy < 0)
        return -1;

    int cgroup = cgroup_open(hierarchy, path);

    close(hierarchy);
    return cgroup;
}

int cgroup_open_of(pid_t pid, const char *controller)
{
    struct cgroup_place place;

    return cgroup_find(pid, controller, &place) < 0 ? -1 : open_path(controller, place.path);
}

int cgroup_write(int cgroup, const char *file, const char *format, ...)
{
    char text[64];
    va_list args;
    int fd = openat(cgroup, file, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return -1;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    ssize_t written = write(fd, text, strlen(text));

    close(fd);
    return written < 0 ? -1 : 0;
}

void cgroup_read_again(int fd, struct cgroup_text *contents)
{
    ssize_t length = pread(fd, contents->text, sizeof(contents->text) - 1, 0);

    contents->text[length > 0 ? length : 0] = '\0';
}

void cgroup_read(int directory, const char *file, struct cgroup_text *contents)
{
    int fd = openat(directory, file, O_RDONLY | O_CLOEXEC);

    contents->text[0] = '\0';
    if (fd < 0)
        return;
    cgroup_read_again(fd, contents);
    close(fd);
}

uint64_t cgroup_field(const struct cgroup_text *contents, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = contents->text; (at = strstr(at, word)); at += length) {
        if ((at == contents->text || at[-1] == '\n') && (at[length] == ' ' || at[length] == '\t'))
            return strtoull(at + length, nullptr, 10);
    }
    return 0;
}

void cgroup_for_each_process(int cgroup, void (*visit)(void *arg, pid_t pid), void *arg)
{
    int fd = openat(cgroup, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    FILE *list = fd < 0 ? nullptr : fdopen(fd, "r");
    char line[16];

    while (list && fgets(line, sizeof(line), list)) {
        pid_t pid = (pid_t)strtol(line, nullptr, 10);

        if (pid > 0)
            visit(arg, pid);
    }
    if (list)
        fclose(list);
    else if (fd >= 0)
        close(fd);
}

/* In version 2, slurmstepd is in SCOPE/JOB/STEP/slurm, with our agent beside it. */
static const char *way_out(const struct membership *member)
{
    const char *name = basename(member->place.path);

    if (member->controllers[0])
        return strstr(member->place.path, "/job_") ? "cgroup.procs" : nullptr;
    if (strcmp(name, "slurm") == 0 || strcmp(name, "rigging-agent") == 0)
        return "../../../system/cgroup.procs";
    return nullptr;
}

void cgroup_leave_job(pid_t pid)
{
    FILE *list = open_memberships(pid);
    struct membership member;

    while (next_membership(list, &member)) {
        const char *way = way_out(&member);

        if (!way)
            continue;
        member.controllers[strcspn(member.controllers, ",")] = '\0';

        int from = open_path(member.controllers, member.controllers[0] ? "." : member.place.path);

        if (from >= 0) {
            cgroup_write(from, way, "%d", pid);
            close(from);
        }
    }
    if (list)
        fclose(list);
}
