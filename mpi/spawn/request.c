#include "mpi/spawn/request.h"

#include "common/process.h"
#include "mpi/spawn/plan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void put_surroundings(struct buffer *plan, pid_t pid)
{
    char directory[PATH_MAX] = "";
    char *variable = nullptr;
    size_t size = 0;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
    if (readlink(path, directory, sizeof(directory) - 1) > 0)
        plan_put(plan, PLAN_DIRECTORY, directory);
    snprintf(path, sizeof(path), "/proc/%d/environ", pid);

    FILE *environment = fopen(path, "re");

    while (environment && getdelim(&variable, &size, '\0', environment) > 0)
        plan_put(plan, PLAN_INHERITED, variable);
    if (environment)
        fclose(environment);
    free(variable);
}

bool spawn_request(struct world *world, struct letter letter)
{
    struct roster *roster = tree_roster(world->tree);
    const struct roster_seat *seat = roster_find(roster, letter.from.rank);

    if (!seat || roster_node(roster, seat->node)->via != TREE_SELF)
        return false;

    /* The task may be a script that has run the program with other variables. */
    pid_t task = world->tasks[seat->local].pid;
    pid_t program = process_tree_maps(task, "/libmpi");
    struct buffer *plan = buffer_create();

    if (program == 0)
        program = process_tree_maps(task, "/libpmi");
    put_surroundings(plan, program ? program : task);
    buffer_put(plan, letter.body.next, letter.body.left);
    letter.body = reader_of(plan->data, plan->length);

    bool is_sent = post_send(world->post, &letter);

    buffer_release(plan);
    return is_sent;
}
