/*
 * How jobs that share a home directory find each other by name. The first puts up a plate that only
 * the user can read, in ~/.rigging/impi, with its server's address and a random key. Only link(2)
 * decides who is first, as that holds on NFS where locks may not. A plate proves nothing: its
 * server may be dead, which whoever calls finds out.
 */
#ifndef RIGGING_IMPI_NAMEPLATE_H
#define RIGGING_IMPI_NAMEPLATE_H

#include "common/net.h"

struct nameplate {
    struct net_address server;
    uint64_t key; /* tells plates apart too */
};

/* Returns 1, or 0 if there is none. One that makes no sense has port 0. */
int nameplate_read(const char *name, struct nameplate *plate, struct error *err);

/* Returns 1, or 0 if another is there. */
int nameplate_put_up(const char *name, const struct nameplate *plate, struct error *err);

/* Unless another has taken its place. */
void nameplate_take_down(const char *name, const struct nameplate *plate);

#endif
