/*
 * The loopback port for unmodified clients, and who is calling on it. The protocol has no
 * authentication, so the kernel is asked for the owner of the caller's socket.
 *
 * A caller can connect, write and close before we look, and a closed socket's owner is forgotten as
 * soon as its FIN is acknowledged. So a filter holds FINs back until we have looked. Older kernels
 * forget the owner at close() itself. For those each rank is given a secret address in 127.0.0.0/8,
 * which proves the first connection to use it; after that, other users can see it in /proc/net/tcp.
 */
#ifndef RIGGING_PMGR_GATE_H
#define RIGGING_PMGR_GATE_H

#include "common/error.h"

#include <netinet/in.h>
#include <stdint.h>

enum gate_proof {
    GATE_STRANGER,    /* another user's */
    GATE_OWNER,       /* the step's user's */
    GATE_NEW_ADDRESS, /* owner unknown, but the first to use a rank's secret address */
    GATE_OLD_ADDRESS, /* owner unknown, to a rank's address that may have been seen */
};

struct gate_caller {
    enum gate_proof proof;
    uint32_t local; /* whose address it called, if the owner is unknown */
    bool closed;    /* it has closed its end */
};

/* Make the listener's socket, or return -1. Newer kernels let only root put a filter on it. */
int gate_prepare_socket(void);

/* Takes over the socket. */
struct gate *gate_create(int listener, uint32_t local_count, struct error *err);
void gate_destroy(struct gate *gate); /* accepts nullptr */

int gate_listener(const struct gate *gate);
uint16_t gate_port(const struct gate *gate);
struct in_addr gate_address(const struct gate *gate, uint32_t local);

/* Check a connection that was accepted from the listener, and let its FIN through. */
struct gate_caller gate_check(struct gate *gate, int fd);

#endif
