/* An unmodified client's connection. */
#ifndef RIGGING_PMGR_TCP_H
#define RIGGING_PMGR_TCP_H

#include "common/stream.h"
#include "mpi/pmgr/server.h"
#include "mpi/pmgr/vault.h"

/* Take over a socket that is kept in the vault, and whose hello has been read. */
struct client *tcp_client_create(struct vault *vault, struct stream *stream, bool closed);

/*
 * Clients write each field apart, with Nagle's algorithm on, and would wait 40 ms for a delayed
 * acknowledgement. Call this after each read: the kernel goes back to delaying by itself.
 */
void tcp_acknowledge(const struct stream *stream);

#endif
