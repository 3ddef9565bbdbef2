#include "spank/launch.h"

#include "common/local.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEND_TIMEOUT_S = 30,
    KILL_TIMEOUT_MS = 5000
};

bool launch_serves(const char *mpi_type)
{
    return mpi_type && strcmp(mpi_type, "pmgr") == 0;
}

/* Its own session keeps the terminal's signals, and Slurm's to the tasks, away from it. */
static int spawn(struct launch *launch, const char *role, int control)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    char name[] = "rigging-agent";
    char label[64];
    char *argv[] = {name, label, NULL};

    snprintf(label, sizeof(label), "[%u.%u %s]", launch->job, launch->step, role);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, control, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    if (error == 0)
        error = posix_spawn(&launch->pid, AGENT_PATH, &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    errno = error;
    return error == 0 ? 0 : -1;
}

int launch_start(struct launch *launch, struct control_setup *setup, int fd, struct error *err)
{
    const struct timeval send_timeout = {.tv_sec = SEND_TIMEOUT_S};
    int pair[2];

    setup->version = CONTROL_VERSION;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket pair for the agent: %m");
    setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof(send_timeout));
    if (local_send(pair[0], setup, sizeof(*setup), &fd, fd >= 0) < 0 ||
        spawn(launch, setup->role == CONTROL_ROOT ? "root" : "node", pair[1]) < 0) {
        error_set(err, "cannot start " AGENT_PATH ": %m. Ask your admin to check the installation");
        close(pair[0]);
        close(pair[1]);
        launch->pid = 0;
        return -1;
    }
    close(pair[1]);
    launch->control = pair[0];
    return 0;
}

int launch_hear(int socket, struct control_report *report, int timeout_ms)
{
    if (!local_await(socket, POLLIN, timeout_ms) ||
        local_receive(socket, report, sizeof(*report), NULL, 0, MSG_DONTWAIT) != sizeof(*report))
        return -1;
    memset(report->message.text + sizeof(report->message.text) - 2, 0, 2);
    return 0;
}

bool launch_await_exit(const struct launch *launch, int timeout_ms)
{
    return local_await(launch->control, 0, timeout_ms);
}

void launch_stop(struct launch *launch)
{
    if (launch->pid == 0)
        return;
    /* slurmstepd collects any child, so the pid is ours only while the agent's end is open. */
    if (!launch_await_exit(launch, 0))
        kill(launch->pid, SIGKILL);
    if (launch_await_exit(launch, KILL_TIMEOUT_MS))
        TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
    launch->pid = 0;
}
