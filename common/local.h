/* Unix sockets: messages that carry descriptors, and waits with a deadline. */
#ifndef RIGGING_LOCAL_H
#define RIGGING_LOCAL_H

#include <stddef.h>
#include <sys/types.h>

enum {
    LOCAL_FDS_MAX = 253
}; /* the kernel's limit for one message */

/* Send the bytes with copies of the descriptors. Never raises SIGPIPE. Returns 0 or -1. */
int local_send(int socket, const void *bytes, size_t length, const int *fds, size_t fd_count);

/*
 * Receive one message, with recv's flags and result. The caller owns the descriptors, which are
 * close-on-exec; those that did not come are -1, and any beyond fd_count are discarded.
 */
ssize_t local_receive(int socket, void *bytes, size_t size, int *fds, size_t fd_count, int flags);

/* Whether the other end is our own user's. */
bool local_is_own(int socket);

/* Wait for one of poll's events, or a hang-up; with events 0, for a hang-up only. */
bool local_await(int socket, short events, int timeout_ms);

#endif
