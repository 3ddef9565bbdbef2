/* The agent's side of mailbox.h. */
#ifndef RIGGING_PMGR_SHM_H
#define RIGGING_PMGR_SHM_H

#include "common/stream.h"
#include "mpi/pmgr/server.h"

struct shm *shm_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                       struct error *err);

/* Accepts nullptr. Its clients must be gone. */
void shm_destroy(struct shm *shm);

/* Take over a Unix socket, whose hello has been read, as a client for the server. */
struct client *shm_client_create(struct shm *shm, struct stream *stream);

#endif
