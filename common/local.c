#include "common/local.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(LOCAL_FDS_MAX * sizeof(int))];
};

int local_send(int socket, const void *bytes, size_t length, const int *fds, size_t fd_count)
{
    union rights rights = {};
    struct iovec part = {.iov_base = (void *)bytes, .iov_len = length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};

    if (fd_count > 0) {
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
        message.msg_control = &rights;
        message.msg_controllen = rights.header.cmsg_len;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)length ? 0 : -1;
}

ssize_t local_receive(int socket, void *bytes, size_t size, int *fds, size_t fd_count, int flags)
{
    union rights rights = {};
    struct iovec part = {.iov_base = bytes, .iov_len = size};
    struct msghdr message = {
        .msg_iov = &part,
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = CMSG_LEN(fd_count * sizeof(int)),
    };
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));

    for (size_t i = 0; i < fd_count; i++) {
        fds[i] = -1;
        if (rights.header.cmsg_type == SCM_RIGHTS &&
            rights.header.cmsg_len >= CMSG_LEN((i + 1) * sizeof(int)))
            memcpy(&fds[i], rights.space + CMSG_LEN(i * sizeof(int)), sizeof(int));
    }
    return length;
}

bool local_await(int socket, short events, int timeout_ms)
{
    struct pollfd watched = {.fd = socket, .events = events};

    return TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms)) > 0;
}

bool local_is_own(int socket)
{
    struct ucred peer;
    socklen_t length = sizeof(peer);

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}
