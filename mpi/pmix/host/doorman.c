/*
 * libpmix has no way to be given a listener, and believes the user id that a caller states. These
 * two stand in for libc's: they give it the agent's port, on which ranks are already waiting, and
 * let in only those whom the kernel knows to be the step's user.
 */
#include "common/diag.h"
#include "mpi/pmix/host/host.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CLOSED_PAUSE_US = 200
};

static atomic_int diag = -1;
static atomic_bool has_listener;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    if (address.__sockaddr__->sa_family == AF_INET && !atomic_exchange(&has_listener, true))
        return dup2(PARLEY_LISTENER_FD, fd) < 0 ? -1 : 0;
    return (int)syscall(SYS_bind, fd, address.__sockaddr__, length);
}

static bool is_users(int fd)
{
    struct sockaddr_in near = {};
    struct sockaddr_in far = {};
    socklen_t length = sizeof(near);
    struct inet_diag_msg peer;

    return getsockname(fd, &near, &length) == 0 && getpeername(fd, &far, &length) == 0 &&
           diag_look_up(diag, &far, &near, &peer) == 0 && peer.idiag_state == TCP_ESTABLISHED &&
           peer.idiag_inode != 0 && peer.idiag_uid == geteuid();
}

int accept(int listener, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    int fd = diag < 0 ? -1 : accept4(listener, address, length, SOCK_CLOEXEC);

    if (diag >= 0 && fd < 0 && (errno == EMFILE || errno == ENFILE))
        host_give_up(
            "cannot let a rank in: %m. Ask your admin to raise slurmd's limit on open files");
    if (fd >= 0 && is_users(fd))
        return fd;
    if (fd >= 0)
        close(fd);
    else
        usleep(CLOSED_PAUSE_US);
    errno = EAGAIN;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int doorman_open(struct error *err)
{
    if (!has_listener)
        return error_set(err, "this libpmix did not take the agent's port");
    diag = diag_open(PARLEY_LISTENER_FD, err);
    return diag < 0 ? -1 : 0;
}
