#include "spank/launch.h"

#include "common/local.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEND_TIMEOUT_S = 30,
    ANSWER_TIMEOUT_MS = 60000,
    KILL_TIMEOUT_MS = 5000
};

enum control_mpi launch_mpi_of(const char *mpi_type)
{
    if (mpi_type && strcmp(mpi_type, "auto") == 0)
        return CONTROL_MPI_AUTO;
    return mpi_type && strcmp(mpi_type, "pmgr") == 0 ? CONTROL_MPI_PMGR : CONTROL_MPI_NONE;
}

struct command {
    const char *path;
    char *argv[3];
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
};

/* These return 0 or an errno. */
static int run(const struct command *command, pid_t *pid)
{
    return posix_spawn(pid, command->path, &command->files, &command->attributes, command->argv,
                       environ);
}

static int run_as_orphan(const struct command *command, pid_t *pid)
{
    pid_t *shared =
        mmap(nullptr, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 0;

    if (shared == MAP_FAILED)
        return errno;

    pid_t parent = _Fork();

    if (parent == 0)
        _exit(run(command, shared));

    int error = parent < 0 || TEMP_FAILURE_RETRY(waitpid(parent, &status, 0)) < 0
                    ? errno
                    : WEXITSTATUS(status);

    *pid = *shared;
    munmap(shared, sizeof(*shared));
    return error;
}

/* Its own session keeps the terminal's signals, and Slurm's to the tasks, away from it. */
static int spawn(struct launch *launch, const struct launch_plan *plan, int control)
{
    char label[64];
    struct command command = {.path = plan->path, .argv = {basename(plan->path), label}};
    posix_spawn_file_actions_t *files = &command.files;
    sigset_t none;

    snprintf(label, sizeof(label), "[%u.%u %s]", plan->job, plan->step, plan->role);
    sigemptyset(&none);
    posix_spawn_file_actions_init(files);
    posix_spawn_file_actions_adddup2(files, control, STDIN_FILENO);
    posix_spawn_file_actions_addopen(files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&command.attributes);
    posix_spawnattr_setsigmask(&command.attributes, &none);
    posix_spawnattr_setflags(&command.attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);

    if (error == 0)
        error = (plan->detached ? run_as_orphan : run)(&command, &launch->pid);
    posix_spawnattr_destroy(&command.attributes);
    posix_spawn_file_actions_destroy(files);
    errno = error;
    if (error != 0)
        return -1;
    launch->process = process_open(launch->pid);
    return launch->process < 0 ? -1 : 0;
}

int launch_start(struct launch *launch, const struct launch_plan *plan, struct error *err)
{
    const struct timeval send_timeout = {.tv_sec = SEND_TIMEOUT_S};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket pair for %s: %m", plan->path);
    setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof(send_timeout));
    if ((plan->setup &&
         local_send(pair[0], plan->setup, plan->setup_size, plan->fds, plan->fd_count) < 0) ||
        spawn(launch, plan, pair[1]) < 0) {
        error_set(err, "cannot start %s: %m. Ask your admin to check the installation", plan->path);
        close(pair[0]);
        close(pair[1]);
        launch->pid = 0;
        return -1;
    }
    close(pair[1]);
    launch->control = pair[0];
    return 0;
}

static int receive(int socket, void *message, size_t size, int *fd, int timeout_ms)
{
    if (!local_await(socket, POLLIN, timeout_ms))
        return -1;
    return local_receive(socket, message, size, fd, fd != nullptr, MSG_DONTWAIT) == (ssize_t)size
               ? 0
               : -1;
}

int launch_ask(const struct launch *launch, const void *request, size_t request_size, void *answer,
               size_t answer_size, int *fd)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;

    int result = local_send(launch->control, request, request_size, &pair[1], 1);

    close(pair[1]);
    if (result == 0)
        result = receive(pair[0], answer, answer_size, fd,
                         launch->patience_ms ? launch->patience_ms : ANSWER_TIMEOUT_MS);
    close(pair[0]);
    return result;
}

int launch_hear(int socket, struct control_report *report, int timeout_ms)
{
    if (receive(socket, report, sizeof(*report), nullptr, timeout_ms) < 0)
        return -1;
    report->message.text[sizeof(report->message.text) - 1] = '\0';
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
    process_signal(launch->process, SIGKILL);
    if (local_await(launch->process, POLLIN, KILL_TIMEOUT_MS))
        waitpid(launch->pid, nullptr, WNOHANG);
    close(launch->process);
    launch->pid = 0;
}
