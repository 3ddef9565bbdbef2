/*
 * Keeps sockets open even if the agent is killed. An unmodified client whose connection closes
 * returns success from a collective with no data, so it has to stay blocked until Slurm kills it.
 *
 * A copy of each descriptor waits, unread, in a socket pair. The pair's receiving end, the handle,
 * is lodged with slurmstepd, and the kernel keeps all of them open for as long as that lives.
 */
#ifndef RIGGING_PMGR_VAULT_H
#define RIGGING_PMGR_VAULT_H

#include "common/error.h"

struct vault *vault_create(struct error *err);
void vault_destroy(struct vault *vault); /* accepts nullptr; what was kept stays kept */

int vault_handle(const struct vault *vault);

/* Returns 0, or -1 with errno. */
int vault_keep(struct vault *vault, int fd);

/* Call this before closing a descriptor. The socket itself may stay open a while longer. */
void vault_forget(struct vault *vault, int fd);

#endif
