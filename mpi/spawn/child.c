/*
 * rigging-child: each task of a spawned step begins as this. It finds its command in the plan, and
 * runs it only once every rank has found that it can, so a spawn either starts whole or fails.
 */
#include "common/error.h"
#include "common/must.h"
#include "common/program.h"
#include "mpi/pmi/client/caller.h"
#include "mpi/spawn/plan.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 127
};

[[noreturn]] static void give_up(const char *what, const char *name, const char *remedy)
{
    struct error err;

    error_set(&err, "spawn cannot %s '%s': %m. %s", what, name, remedy);
    caller_abort(EXIT_CANNOT_RUN, err.text);
}

static bool is_program(const char *file, char found[PATH_MAX])
{
    if (!program_is(file, X_OK))
        return false;

    /* Not realpath: a program may care for its own name. */
    char *directory = file[0] == '/' ? nullptr : getcwd(nullptr, 0);
    int length =
        snprintf(found, PATH_MAX, "%s%s%s", directory ? directory : "", directory ? "/" : "", file);

    free(directory);
    return length < PATH_MAX;
}

static bool search(const char *name, const char *path, char found[PATH_MAX])
{
    char file[PATH_MAX];

    return program_search(name, path, X_OK, file) && is_program(file, found);
}

/* A relative name is tried in wdir, and then in the caller's directory. */
static void prepare(struct reader plan, struct reader command, char program[PATH_MAX])
{
    const char *name = plan_find(command, PLAN_ARGUMENT);
    const char *home = plan_find(plan, PLAN_DIRECTORY);
    const char *wdir = plan_find(command, PLAN_WDIR);
    bool has_slash = strchr(name, '/');
    char fallback[PATH_MAX];

    struct reader settings = command;

    for (const char *setting = nullptr; (setting = plan_next(&settings, PLAN_VARIABLE_SET));)
        putenv((char *)setting);
    if (home && chdir(home) < 0 && !(wdir && wdir[0] == '/'))
        give_up("enter", home, "Give a wdir that the node has");

    bool has_fallback = is_program(name, fallback);

    if (wdir && chdir(wdir) < 0)
        give_up("enter", wdir, "Give a wdir that the node has");

    char *here = getcwd(nullptr, 0);

    if (here)
        setenv("PWD", here, true);
    free(here);
    if (name[0] != '/' && search(name, plan_find(command, PLAN_PATH), program))
        return;
    if ((!has_slash && search(name, getenv("PATH"), program)) || is_program(name, program))
        return;
    if (!has_fallback)
        give_up("run", name, "Check the name, and the path and wdir keys");
    memcpy(program, fallback, PATH_MAX);
}

/* An MPI's parent waits for its children at a port that it gives them. */
static bool is_awaited(struct reader plan)
{
    for (const char *key = nullptr; (key = plan_next(&plan, PLAN_KEY));) {
        if (strcmp(key, "PARENT_ROOT_PORT_NAME") == 0)
            return true;
    }
    return getenv("OMPI_PARENT_PORT");
}

static int meet_siblings(struct reader plan, uint32_t application, uint32_t applications)
{
    const char *parent = plan_find(plan, PLAN_PARENT);
    bool is_first = caller_identity()->rank == 0;
    char numbers[32];

    snprintf(numbers, sizeof(numbers), "%u %u %d", application, applications, is_awaited(plan));
    if (caller_ask("spawned", CALLER_LIST("numbers", numbers, "parent", parent), nullptr, nullptr) <
        0)
        return -1;
    for (const char *key = nullptr; is_first && (key = plan_next(&plan, PLAN_KEY));) {
        if (caller_put(STORE_STEP, key, plan_next(&plan, PLAN_VALUE)) < 0)
            return -1;
    }
    if (caller_fence() < 0 || (is_first && caller_ask("launched", nullptr, nullptr, nullptr) < 0))
        return -1;
    /* A program that crashed before that news had left would pass for one that never started. */
    if (caller_fence() < 0)
        return -1;
    if (parent)
        setenv("PMI_SPAWNED", "1", true);
    return caller_close();
}

int main(void)
{
    const char *text = getenv(PLAN_VARIABLE);

    if (!text || !getenv("PMI_FD") || caller_open() < 0) {
        fputs("rigging-child is started by srig spawn, not by hand\n", stderr);
        return EXIT_FAILURE;
    }

    const struct buffer *words = plan_from_text(text);
    const struct reader plan = reader_of(words->data, words->length);
    struct reader own = {};
    struct plan_command command;
    uint32_t application = 0;
    uint32_t count = 0;
    uint32_t first = 0;
    char program[PATH_MAX];

    unsetenv(PLAN_VARIABLE);
    for (struct reader rest = plan; plan_next_command(&rest, &command);
         count++, first += command.count) {
        if ((uint32_t)caller_identity()->rank >= first) {
            own = command.words;
            application = count;
        }
    }
    prepare(plan, own, program);
    if (meet_siblings(plan, application, count) < 0)
        caller_abort(EXIT_FAILURE, "spawn cannot put the keys that were given");

    char **argv = must_allocate(own.left + 1, sizeof(*argv));

    for (char **next = argv; (*next = (char *)plan_next(&own, PLAN_ARGUMENT));)
        next++;
    execvp(program, argv); /* NOLINT(*.GenericTaint): the user's own command, run as the user */
    fprintf(stderr, "rigging: spawn cannot run '%s': %m\n", program);
    _exit(EXIT_CANNOT_RUN);
}
