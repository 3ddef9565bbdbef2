#include "task/group.h"

#include "common/process.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

int ground_open(struct ground *ground, uint32_t job, uint32_t step, int ledger, struct error *err)
{
    struct cgroup_place place = {};

    ground->ledger = ledger;
    ground->v2 = cgroup_open_hierarchy(CGROUP_V2);
    if (ground->v2 < 0)
        return error_set(err, "cannot open the cgroup2 file system: %m");
    ground->v1_memory =
        cgroup_find(getpid(), "memory", &place) == 0 ? cgroup_open_hierarchy("memory") : -1;
    ground->v1_memory_id = place.hierarchy_id;
    snprintf(ground->name, sizeof(ground->name), "rigging.%u.%u.%d", job, step, getpid());
    return 0;
}

static bool is_slurms_task(const char *path)
{
    const char *name = basename(path);

    return strncmp(name, "task_", strlen("task_")) == 0 &&
           isdigit((unsigned char)name[strlen("task_")]);
}

/* In version 2, a cgroup with processes hands no controller down. Slurm's have parents that do. */
static bool is_slurms_commons(const char *path)
{
    return strcmp(basename(path), "task_special") == 0 ||
           (strcmp(basename(path), "system") == 0 && strstr(path, "slurmstepd"));
}

static int plan(const struct ground *ground, uint32_t local, pid_t task, struct ledger_entry *entry)
{
    struct cgroup_place home;

    if (cgroup_find(task, entry->is_v2 ? CGROUP_V2 : "memory", &home) < 0)
        return -1;
    memcpy(entry->home, home.path, sizeof(entry->home));
    memcpy(entry->path, home.path, sizeof(entry->path));
    entry->is_ours = !entry->is_v2 || !is_slurms_task(home.path);
    if (entry->is_v2 && is_slurms_commons(home.path))
        *strrchr(entry->path, '/') = '\0';

    size_t used = strlen(entry->path);

    if (entry->is_ours && (size_t)snprintf(entry->path + used, sizeof(entry->path) - used,
                                           "%s%s.%u", entry->path[used - 1] == '/' ? "" : "/",
                                           ground->name, local) >= sizeof(entry->path) - used)
        return -1;
    return ledger_add(ground->ledger, entry);
}

static int enter(const struct ground *ground, uint32_t local, pid_t task,
                 struct ledger_entry *entry, struct error *err)
{
    int hierarchy = entry->is_v2 ? ground->v2 : ground->v1_memory;
    int cgroup = -1;

    if (plan(ground, local, task, entry) == 0 &&
        (!entry->is_ours || mkdirat(hierarchy, entry->path, 0755) == 0))
        cgroup = cgroup_open(hierarchy, entry->path);
    if (cgroup >= 0 && (!entry->is_ours || (ledger_is_genuine(cgroup) &&
                                            cgroup_write(cgroup, "cgroup.procs", "%d", task) == 0)))
        return cgroup;
    error_set(err, "cannot put it in a %s cgroup (%s): %m. Ask your admin to check the node",
              entry->is_v2 ? "version 2" : "memory", entry->path);
    if (cgroup >= 0)
        close(cgroup);
    return -1;
}

int group_create(struct group *group, const struct ground *ground, uint32_t local, pid_t task,
                 struct error *err)
{
    *group = (struct group){.ground = ground, .memory = -1, .tree_entry.is_v2 = true};
    group->tree = enter(ground, local, task, &group->tree_entry, err);
    if (group->tree < 0)
        return -1;
    group->is_hidden = strcmp(basename(group->tree_entry.home), "task_special") == 0;
    group->events = openat(group->tree, "cgroup.events", O_RDONLY | O_CLOEXEC);
    /* Slurm gives a task's cgroup to the user. */
    if (group->events < 0 || fchown(group->tree, 0, 0) < 0 ||
        fsetxattr(group->tree, CGROUP_RANK_MARK, "1", 1, 0) < 0)
        return error_set(err, "cannot use its cgroup: %m. Ask your admin to check the node");
    if (ground->v1_memory < 0)
        return 0;
    group->memory = enter(ground, local, task, &group->memory_entry, err);
    return group->memory < 0 ? -1 : 0;
}

void group_destroy(struct group *group)
{
    close(group->events);
    close(group->tree);
    if (group->tree_entry.is_ours)
        unlinkat(group->ground->v2, group->tree_entry.path, AT_REMOVEDIR);
    if (group->memory < 0)
        return;
    close(group->memory);
    unlinkat(group->ground->v1_memory, group->memory_entry.path, AT_REMOVEDIR);
}

static bool has_event(const struct group *group, const char *name)
{
    struct cgroup_text events;

    cgroup_read_again(group->events, &events);
    return cgroup_field(&events, name) != 0;
}

bool group_is_empty(const struct group *group)
{
    return !has_event(group, "populated");
}

bool group_is_frozen(const struct group *group)
{
    return has_event(group, "frozen");
}

int group_freeze(const struct group *group, bool frozen)
{
    return cgroup_write(group->tree, "cgroup.freeze", "%d", frozen);
}

void group_kill(const struct group *group)
{
    cgroup_write(group->tree, "cgroup.kill", "1");
}

void group_signal(const struct group *group, pid_t pid, int signal_number)
{
    struct cgroup_place place;
    int process = process_open(pid);

    if (process < 0)
        return;
    if (cgroup_find(pid, CGROUP_V2, &place) == 0 && strcmp(place.path, group->tree_entry.path) == 0)
        process_signal(process, signal_number);
    close(process);
}

struct group_cpu group_read_cpu(const struct group *group)
{
    struct cgroup_text stat;

    cgroup_read(group->tree, "cpu.stat", &stat);
    return (struct group_cpu){cgroup_field(&stat, "usage_usec"), cgroup_field(&stat, "user_usec"),
                              cgroup_field(&stat, "system_usec")};
}
