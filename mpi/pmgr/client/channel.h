/*
 * A rank's connection to its launcher: the agent's shared memory under srun --mpi=pmgr, and plain
 * version 8 over TCP, in flat mode, under any other launcher. If it breaks, the process ends.
 */
#ifndef RIGGING_PMGR_CHANNEL_H
#define RIGGING_PMGR_CHANNEL_H

#include "mpi/pmgr/client/postbox.h"

struct channel {
    int socket;
    struct postbox postbox; /* its board is nullptr over TCP */
};

/* Connect without a hello. Returns the socket, or -1 after printing why not. */
int channel_connect(void);

void channel_open(struct channel *channel, int rank);
void channel_close(struct channel *channel); /* sends CLOSE */

bool channel_is_shared(const struct channel *channel);

void channel_send(struct channel *channel, const struct iovec request[2]);

/*
 * Wait for a reply and return its length. Over TCP, that must be the size given. Through shared
 * memory it may be any, and the reply is copied only if it fits.
 */
size_t channel_receive(struct channel *channel, void *reply, size_t size);

/* Write two parts to a socket, without SIGPIPE. Returns 0 or -1. */
int channel_write(int socket, const struct iovec parts[2]);

#endif
