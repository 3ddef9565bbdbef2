#include "mpi/impi/address.h"

#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void format(const struct sockaddr *from, struct net_address *address)
{
    getnameinfo(
        from, from->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
        address->host, sizeof(address->host), nullptr, 0, NI_NUMERICHOST);
}

/* IPv4 comes first, as LAM knows no other. */
int address_resolve(const char *host, struct net_address *address, struct error *err)
{
    struct addrinfo *found = nullptr;
    int status = getaddrinfo(host, nullptr, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);

    if (status != 0 || !found)
        return error_set(err, "cannot look up %s: %s", host, gai_strerror(status));

    const struct addrinfo *best = found;

    for (const struct addrinfo *it = found; it && best->ai_family != AF_INET; it = it->ai_next)
        best = it->ai_family == AF_INET ? it : best;
    format(best->ai_addr, address);
    freeaddrinfo(found);
    return 0;
}

static bool is_usable(const struct ifaddrs *it, int family, const char *interface)
{
    if (!it->ifa_addr || it->ifa_addr->sa_family != family || !(it->ifa_flags & IFF_UP) ||
        (interface ? strcmp(it->ifa_name, interface) != 0 : it->ifa_flags & IFF_LOOPBACK))
        return false;
    return family == AF_INET ||
           !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)it->ifa_addr)->sin6_addr);
}

int address_of_interface(const char *interface, struct net_address *address, struct error *err)
{
    struct ifaddrs *all = nullptr;

    address->host[0] = '\0';
    if (getifaddrs(&all) < 0)
        return error_set(err, "cannot list the interfaces: %m");
    for (int pass = 0; pass < 2; pass++) {
        for (const struct ifaddrs *it = all; it && !address->host[0]; it = it->ifa_next) {
            if (is_usable(it, pass == 0 ? AF_INET : AF_INET6, interface))
                format(it->ifa_addr, address);
        }
    }
    freeifaddrs(all);
    return address->host[0] ? 0
                            : error_set(err, "interface %s is not up with an address",
                                        interface ? interface : "");
}

int address_of_host(struct net_address *address, struct error *err)
{
    const char *chosen = getenv("IMPI_HOST_NAME");
    char name[HOST_NAME_MAX + 1] = "";

    if (chosen && chosen[0])
        return address_resolve(chosen, address, err);
    gethostname(name, sizeof(name) - 1);
    if (address_resolve(name, address, err) == 0 && strncmp(address->host, "127.", 4) != 0 &&
        strcmp(address->host, "::1") != 0 && !strchr(address->host, '%'))
        return 0;
    if (address_of_interface(nullptr, address, err) < 0)
        snprintf(address->host, sizeof(address->host), "127.0.0.1");
    return 0;
}

/* Connecting a datagram socket sends nothing. */
int address_toward(const char *other, struct net_address *address, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *found = nullptr;

    address->host[0] = '\0';
    if (getaddrinfo(other, "9", &hints, &found) == 0) {
        int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

        if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0)
            *address = net_local_address(fd);
        if (fd >= 0)
            close(fd);
        freeaddrinfo(found);
    }
    return address->host[0] ? 0 : address_of_host(address, err);
}
