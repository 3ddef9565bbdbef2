#include "common/net.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DEFER_ACCEPT_S = 10,
    KEEP_ALIVE_PROBES = 4
};

union any_address {
    struct sockaddr plain;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

static int open_tcp(int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* Accepted sockets inherit this. */
    if (fd >= 0)
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

static int listen_on(int family, uint16_t port)
{
    union any_address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    int fd = open_tcp(family);

    if (fd < 0)
        return -1;
    if (family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    else
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    /* A caller speaks first, so one that says nothing need not take up a descriptor. */
    set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFER_ACCEPT_S);
    if (bind(fd, &address.plain, sizeof(address)) == 0 && listen(fd, INT_MAX) == 0)
        return fd;
    close(fd);
    return -1;
}

int net_listen(struct net_ports ports, struct error *err)
{
    for (uint32_t port = ports.low; port <= ports.high; port++) {
        int fd = listen_on(AF_INET6, (uint16_t)port);

        /* Many clusters boot with ipv6.disable=1. */
        if (fd < 0 && errno == EAFNOSUPPORT)
            fd = listen_on(AF_INET, (uint16_t)port);
        if (fd >= 0)
            return fd;
        if (errno != EADDRINUSE || port == 0)
            return error_set(err, "cannot listen on a TCP port: %m");
    }
    return error_set(err, "TCP ports %u-%u are all in use; widen ports= in plugstack.conf",
                     ports.low, ports.high);
}

static int bind_to(int fd, int family, const char *source)
{
    const struct addrinfo hints = {.ai_family = family, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *found = nullptr;

    /* One of the other family cannot be the source, and the kernel then chooses. */
    if (!source || getaddrinfo(source, nullptr, &hints, &found) != 0)
        return 0;

    int result = bind(fd, found->ai_addr, found->ai_addrlen);

    freeaddrinfo(found);
    return result;
}

int net_dial(const struct net_address *address, struct error *err)
{
    return net_dial_from(address, nullptr, err);
}

int net_dial_from(const struct net_address *address, const char *source, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *found = nullptr;
    char port[8];

    snprintf(port, sizeof(port), "%u", address->port);
    int status = getaddrinfo(address->host, port, &hints, &found);
    if (status != 0)
        return error_set(err, "%s", gai_strerror(status));

    int fd = open_tcp(found->ai_family);

    if (fd < 0) {
        error_set(err, "%m");
    } else if (bind_to(fd, found->ai_family, source) < 0 ||
               (connect(fd, found->ai_addr, found->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        error_set(err, "%m");
        close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

struct net_address net_local_address(int fd)
{
    struct net_address result = {};
    union any_address local = {.v6 = {}};
    socklen_t length = sizeof(local);

    if (getsockname(fd, &local.plain, &length) < 0)
        return result;

    bool v4 = local.plain.sa_family == AF_INET;
    bool loopback = v4 ? ntohl(local.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                       : IN6_IS_ADDR_LOOPBACK(&local.v6.sin6_addr);

    result.port = ntohs(v4 ? local.v4.sin_port : local.v6.sin6_port);
    if (!loopback)
        getnameinfo(&local.plain, length, result.host, sizeof(result.host), nullptr, 0,
                    NI_NUMERICHOST);
    return result;
}

void net_keep_alive(int fd, uint32_t timeout_s)
{
    int interval_s = MAX(1, (int)timeout_s / KEEP_ALIVE_PROBES);

    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, interval_s);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval_s);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)timeout_s * 1000);
}
