/*
 * A rank's cgroups. There is always one of version 2, which needs no controller to freeze, kill and
 * time its processes. Where memory is a version 1 controller, there is a second one for that.
 *
 * They lie beneath Slurm's, so its limits and accounts still cover the rank. In version 2, Slurm
 * finds a step's processes only in the cgroups that it made; so if it made one for the task alone,
 * that is the rank's.
 */
#ifndef RIGGING_GROUP_H
#define RIGGING_GROUP_H

#include "common/error.h"
#include "task/ledger.h"

/* What the node's groups share. */
struct ground {
    int ledger;
    int v2;           /* the hierarchies */
    int v1_memory;    /* -1 if there is none */
    int v1_memory_id; /* 0 likewise */
    char name[48];    /* for the step's cgroups */
};

struct group {
    const struct ground *ground;
    int tree;       /* the version 2 cgroup */
    int memory;     /* the version 1 cgroup, or -1 */
    int events;     /* cgroup.events; its changes show as edges of readability */
    bool is_hidden; /* Slurm's signals no longer find the rank */
    struct ledger_entry tree_entry;
    struct ledger_entry memory_entry;
};

int ground_open(struct ground *ground, uint32_t job, uint32_t step, int ledger, struct error *err);

/* Put the task in its groups. After a failure they are left to the ledger. */
int group_create(struct group *group, const struct ground *ground, uint32_t local, pid_t task,
                 struct error *err);

/* Close the groups, and remove them if they are empty. */
void group_destroy(struct group *group);

bool group_is_empty(const struct group *group);
bool group_is_frozen(const struct group *group);

int group_freeze(const struct group *group, bool frozen);
void group_kill(const struct group *group);

/* Signal a process, unless its pid has come to stand for one outside the group. */
void group_signal(const struct group *group, pid_t pid, int signal_number);

struct group_cpu {
    uint64_t total_us;
    uint64_t user_us;
    uint64_t system_us;
};

struct group_cpu group_read_cpu(const struct group *group);

#endif
