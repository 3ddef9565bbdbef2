/* The addresses by which other jobs can call this host. */
#ifndef RIGGING_IMPI_ADDRESS_H
#define RIGGING_IMPI_ADDRESS_H

#include "common/net.h"

/* Looks the name up, and so may block. */
int address_resolve(const char *host, struct net_address *address, struct error *err);

/* That of $IMPI_HOST_NAME, or of the host's name, or its first; loopback if it has no other. */
int address_of_host(struct net_address *address, struct error *err);

int address_of_interface(const char *interface, struct net_address *address, struct error *err);

/* The one from which a numeric address is reached, unless that is loopback; else as the host's. */
int address_toward(const char *other, struct net_address *address, struct error *err);

#endif
