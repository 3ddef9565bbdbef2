/* A rank's side of mailbox.h. */
#ifndef RIGGING_PMGR_POSTBOX_H
#define RIGGING_PMGR_POSTBOX_H

#include "mpi/pmgr/mailbox.h"

#include <sys/types.h>
#include <sys/uio.h>

struct postbox {
    struct mailbox_board *board; /* nullptr unless it is open */
    struct mailbox_welcome seat;
    int file;
    int bell;
    uint32_t replies; /* seen so far */
    bool spilled;     /* requests go over the socket until the next reply */
};

/* Wait for the agent's welcome on the socket. Returns 0 or -1. */
int postbox_open(struct postbox *postbox, int socket);
void postbox_close(struct postbox *postbox); /* accepts one that is not open */

/* Returns false if the request has to go over the socket. */
bool postbox_post(struct postbox *postbox, const struct iovec request[2]);

/* Returns the reply's length, having copied it if it fits; or -1 if the agent is gone. */
ssize_t postbox_receive(struct postbox *postbox, int socket, void *reply, size_t size);

#endif
