/* pmgr-launch N COMMAND...: run N ranks on this host, served by the library's pmgr_processops. */
#include "common/must.h"
#include "mpi/pmgr/client/pmgr_collective_mpirun.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RANKS_MAX = 1024,
    TIMEOUT_S = 120
};

static void start_rank(int rank, const char *ranks, uint16_t port, char *command[])
{
    char rank_variable[32];
    char port_variable[32];

    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    snprintf(rank_variable, sizeof(rank_variable), "%d", rank);
    snprintf(port_variable, sizeof(port_variable), "%u", port);
    setenv("MPIRUN_RANK", rank_variable, 1);
    setenv("MPIRUN_PORT", port_variable, 1);
    setenv("MPIRUN_NPROCS", ranks, 1);
    setenv("MPIRUN_HOST", "127.0.0.1", 1);
    setenv("MPIRUN_ID", "1", 1);
    execvp(command[0], command);
    _exit(EXIT_FAILURE);
}

int main(int argc, char *argv[])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(address);
    int ranks = argc > 2 ? (int)strtol(argv[1], nullptr, 10) : 0;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int fds[RANKS_MAX];
    int status = 0;

    if (ranks < 2 || ranks > RANKS_MAX)
        return EXIT_FAILURE;
    alarm(TIMEOUT_S);
    must_succeed(bind(listener, (struct sockaddr *)&address, length));
    must_succeed(listen(listener, ranks));
    must_succeed(getsockname(listener, (struct sockaddr *)&address, &length));
    for (int rank = 0; rank < ranks; rank++)
        start_rank(rank, argv[1], ntohs(address.sin_port), argv + 2);
    for (int count = 0; count < ranks; count++) {
        int fd = accept(listener, nullptr, nullptr);
        int hello[2];

        must_succeed(pmgr_read_fd(fd, hello, sizeof(hello)));
        if (hello[1] < 0 || hello[1] >= ranks)
            return EXIT_FAILURE;
        fds[hello[1]] = fd;
    }
    if (pmgr_processops(fds, ranks) != PMGR_SUCCESS)
        return EXIT_FAILURE;
    while (status == 0 && wait(&status) > 0)
        continue;
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
