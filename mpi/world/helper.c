#include "mpi/world/helper.h"

#include "common/local.h"
#include "common/must.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_FD = 3,
    SPARE_FD = 16 /* and up: out of the way of the numbers that are being filled */
};

/*
 * It runs outside some of the limits on the step's tasks, so the user must not get code into it.
 * Its file is unreadable, which makes it untraceable; and it has no home to load components from.
 */
pid_t helper_start(const char *name, const char *argument, const int *fds, size_t fd_count,
                   struct error *err)
{
    static char *const environment[] = {(char *)"HOME=/nonexistent",
                                        (char *)"HWLOC_PLUGINS_BLACKLIST=hwloc_gl,hwloc_xml_libxml",
                                        nullptr};
    char *const argv[] = {(char *)name, (char *)argument, nullptr};
    posix_spawn_file_actions_t files;
    char path[PATH_MAX];
    pid_t pid = -1;
    int spare = SPARE_FD;

    snprintf(path, sizeof(path), LIBEXEC_DIR "/%s", name);
    for (size_t i = 0; i < fd_count; i++)
        spare = fds[i] >= spare ? fds[i] + 1 : spare;
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < (int)fd_count; i++)
        posix_spawn_file_actions_adddup2(&files, fds[i], spare + i);
    for (int i = 0; i < (int)fd_count; i++)
        posix_spawn_file_actions_adddup2(&files, spare + i, FIRST_FD + i);
    posix_spawn_file_actions_addclosefrom_np(&files, FIRST_FD + (int)fd_count);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    errno = posix_spawn(&pid, path, &files, nullptr, argv, environment);
    if (errno != 0)
        pid = error_set(err, "cannot start %s: %m. Ask your admin to check the installation", path);
    posix_spawn_file_actions_destroy(&files);
    return pid;
}

int helper_collect(pid_t helper, int patience_ms)
{
    int process = process_open(helper);
    int status = 0;

    if (!local_await(process, POLLIN, patience_ms))
        kill(helper, SIGKILL);
    close(process);
    waitpid(helper, &status, 0);
    return status;
}

pid_t helper_start_srig(const char *command, const char *argument, const int stdio[3])
{
    pid_t parent = getpid();
    pid_t pid = fork();

    must_succeed(pid);
    if (pid > 0)
        return pid;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(stdio[fd], fd);
    closefrom(STDERR_FILENO + 1);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        execl(BIN_DIR "/srig", "srig", command, argument, nullptr);
    dprintf(STDERR_FILENO,
            "rigging: cannot run " BIN_DIR "/srig: %m. Ask your admin to check the installation\n");
    _exit(EXIT_FAILURE);
}
