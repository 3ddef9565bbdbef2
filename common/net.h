/* TCP between agents, over IPv4 or IPv6. Addresses are numeric: no name is ever looked up. */
#ifndef RIGGING_NET_H
#define RIGGING_NET_H

#include "common/error.h"

#include <netinet/in.h>
#include <stdint.h>

struct net_address {
    char host[64]; /* room for an IPv6 address with its zone */
    uint16_t port;
};

struct net_ports {
    uint16_t low; /* 0 for any */
    uint16_t high;
};

/* Listen on every address of both families. Returns a non-blocking socket, or -1. */
int net_listen(struct net_ports ports, struct error *err);

/* Start to connect. Returns a non-blocking socket, or -1. */
int net_dial(const struct net_address *address, struct error *err);

/* Likewise, from one of this host's addresses. */
int net_dial_from(const struct net_address *address, const char *source, struct error *err);

/* This end of a socket. The host is "" if it is loopback, which other nodes cannot use. */
struct net_address net_local_address(int fd);

/* Have the kernel end the connection once the peer's machine has been silent for this long. */
void net_keep_alive(int fd, uint32_t timeout_s);

#endif
