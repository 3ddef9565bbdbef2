#include "mpi/pmgr/client/channel.h"

#include "common/local.h"
#include "mpi/pmgr/client/pmgr_collective_common.h"
#include "mpi/pmgr/wire.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>
#include <unistd.h>

[[noreturn]] static void give_up(void)
{
    pmgr_error("lost its launcher or agent, and cannot go on without the other ranks' data");
    exit(EXIT_FAILURE);
}

/* nullptr under another launcher, even one that runs inside a step of ours: its port differs. */
static const char *agent_socket_name(void)
{
    const char *port = pmgr_getenv("MPIRUN_PORT", ENV_REQUIRED);
    const char *value = getenv(MAILBOX_VARIABLE);
    size_t length = strlen(port);

    return value && strncmp(value, port, length) == 0 && value[length] == ':' ? value + length + 1
                                                                              : nullptr;
}

static int connect_to(const struct sockaddr *address, socklen_t length)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    /* On Linux, calling again after a signal waits for the same attempt. */
    if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, address, length)) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static int connect_to_agent(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof(address.sun_path) - 1);

    memcpy(address.sun_path + 1, name, length);

    int fd = connect_to((struct sockaddr *)&address,
                        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length));

    if (fd < 0) {
        pmgr_error("cannot reach its node's agent: %m. A rank must share the node's network "
                   "namespace");
    } else if (!local_is_own(fd)) {
        pmgr_error("its node's agent belongs to another user. A rank must keep its user id");
        close(fd);
        return -1;
    }
    return fd;
}

static int connect_to_launcher(void)
{
    const char *host = pmgr_getenv("MPIRUN_HOST", ENV_REQUIRED);
    const char *port = pmgr_getenv("MPIRUN_PORT", ENV_REQUIRED);
    const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = nullptr;
    const int on = 1;
    int status = getaddrinfo(host, port, &hints, &found);
    int fd = status == 0 ? connect_to(found->ai_addr, found->ai_addrlen) : -1;

    if (fd < 0)
        pmgr_error("cannot reach its launcher at %s port %s: %s", host, port,
                   status == 0 ? strerror(errno) : gai_strerror(status));
    else
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (found)
        freeaddrinfo(found);
    return fd;
}

int channel_connect(void)
{
    const char *name = agent_socket_name();

    return name ? connect_to_agent(name) : connect_to_launcher();
}

int channel_write(int socket, const struct iovec parts[2])
{
    struct iovec rest[2] = {parts[0], parts[1]};
    const struct msghdr message = {.msg_iov = rest, .msg_iovlen = 2};

    while (rest[0].iov_len + rest[1].iov_len > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));

        if (sent < 0)
            return -1;
        for (size_t i = 0; i < 2 && sent > 0; i++) {
            size_t taken = MIN((size_t)sent, rest[i].iov_len);

            rest[i].iov_base = (char *)rest[i].iov_base + taken;
            rest[i].iov_len -= taken;
            sent -= (ssize_t)taken;
        }
    }
    return 0;
}

void channel_open(struct channel *channel, int rank)
{
    bool shared = agent_socket_name() != nullptr;
    int32_t hello[] = {shared ? WIRE_MAILBOX_VERSION : WIRE_VERSION, rank};

    *channel = (struct channel){.socket = channel_connect()};
    if (channel->socket < 0)
        exit(EXIT_FAILURE);
    if (channel_write(channel->socket, (struct iovec[2]){{hello, sizeof(hello)}}) < 0 ||
        (shared && postbox_open(&channel->postbox, channel->socket) < 0))
        give_up();
}

bool channel_is_shared(const struct channel *channel)
{
    return channel->postbox.board != nullptr;
}

static int post(struct channel *channel, const struct iovec request[2])
{
    if (channel_is_shared(channel) && postbox_post(&channel->postbox, request))
        return 0;
    return channel_write(channel->socket, request);
}

void channel_send(struct channel *channel, const struct iovec request[2])
{
    if (post(channel, request) < 0)
        give_up();
}

size_t channel_receive(struct channel *channel, void *reply, size_t size)
{
    ssize_t length = channel_is_shared(channel)
                         ? postbox_receive(&channel->postbox, channel->socket, reply, size)
                         : pmgr_read_fd(channel->socket, reply, (int)size);

    if (length < 0)
        give_up();
    return (size_t)length;
}

void channel_close(struct channel *channel)
{
    int32_t op = WIRE_CLOSE;

    post(channel, (struct iovec[2]){{&op, sizeof(op)}});
    /* The agent must see the end even if a forked child still has the socket. */
    shutdown(channel->socket, SHUT_WR);
    close(channel->socket);
    postbox_close(&channel->postbox);
    channel->socket = -1;
}
