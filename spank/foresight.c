#include "spank/foresight.h"

#include "common/local.h"
#include "common/program.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ARGUMENTS_MAX = 8, /* the program may follow a wrapper such as numactl */
    LIST_TIMEOUT_MS = 1000,
};

/* The loader must be able to read it. */
static bool find_program(const char *name, const char *path, char found[PATH_MAX])
{
    return (!strchr(name, '/') && program_search(name, path, R_OK | X_OK, found)) ||
           (snprintf(found, PATH_MAX, "%s%s", name[0] == '/' ? "" : "./", name) < PATH_MAX &&
            program_is(found, R_OK | X_OK));
}

static int find_loader(struct dl_phdr_info *object, size_t, void *name)
{
    *(const char **)name = object->dlpi_name;
    return object->dlpi_addr == getauxval(AT_BASE);
}

/* The loader lists the libraries, and runs nothing of the file's. */
static void list_libraries(const char *file, char *const environment[], char *list, size_t size)
{
    char *argv[] = {nullptr, (char *)"--list", (char *)file, nullptr};
    posix_spawn_file_actions_t files;
    ssize_t length = 0;
    size_t used = 0;
    pid_t pid = 0;
    int ends[2];

    list[0] = '\0';
    if (!dl_iterate_phdr(find_loader, argv) || pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDERR_FILENO);

    bool runs = posix_spawn(&pid, argv[0], &files, nullptr, argv, environment) == 0;

    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    while (local_await(ends[0], POLLIN, LIST_TIMEOUT_MS) &&
           (length = read(ends[0], list + used, size - 1 - used)) > 0)
        used += (size_t)length;
    list[used] = '\0';
    close(ends[0]);
    if (runs && kill(pid, SIGKILL) == 0)
        waitpid(pid, nullptr, 0);
}

struct control_foresight foresight_look(int argc, char *const argv[], char *const environment[],
                                        const char *path)
{
    static char list[64 * 1024];
    struct control_foresight wants = {};
    char file[PATH_MAX];

    for (int i = 0; i < argc && i < ARGUMENTS_MAX && !wants.topology && !wants.pmix; i++) {
        if (!find_program(argv[i], path, file))
            continue;
        list_libraries(file, environment, list, sizeof(list));
        wants.topology = strstr(list, "\t" CONTROL_HWLOC_LIBRARY " ");
        /* MPICH may link libpmix and not use it, and Open MPI may load it later. */
        wants.pmix = strstr(list, "\tlibopen-pal.so.") ||
                     (strstr(list, "\tlibpmix.so.") && !strstr(list, "\tlibmpi"));
    }
    return wants;
}
