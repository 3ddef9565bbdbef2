/* Accepts the ranks' connections, checks whose they are, and reads until it is clear what for. */
#ifndef RIGGING_PMGR_DOOR_H
#define RIGGING_PMGR_DOOR_H

#include "mpi/pmgr/gate.h"
#include "mpi/pmgr/shm.h"
#include "mpi/pmgr/vault.h"

/* All borrowed. */
struct door_parts {
    struct event_base *base;
    struct tree *tree;
    struct server *server;
    struct gate *gate;
    struct vault *vault;
    struct shm *shm;
    int unix_listener;
    uint32_t local_count;
};

/* Create it only after tree_announce. */
struct door *door_create(const struct door_parts *parts);
void door_destroy(struct door *door); /* accepts nullptr */

/* Take in, now, every connection that has been made and what has been sent on it. */
void door_poll(struct door *door);

#endif
