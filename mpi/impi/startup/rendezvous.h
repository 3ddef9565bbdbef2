/* How a step meets the other clients: at the server that it was given, or by name. */
#ifndef RIGGING_IMPI_RENDEZVOUS_H
#define RIGGING_IMPI_RENDEZVOUS_H

#include "mpi/impi/startup/delegate.h"

struct rendezvous_ops {
    void (*agreed)(void *arg, const struct atlas *atlas);
    void (*failed)(void *arg, const char *why);
    void (*notice)(void *arg, const char *text);
};

struct rendezvous_plan {
    struct labels labels; /* its terms and hosts are borrowed */
    struct net_ports ports;
    uint32_t timeout_s; /* 0 for unlimited */
    uint32_t silence_s;
};

struct rendezvous *rendezvous_start(struct event_base *base, const struct rendezvous_plan *plan,
                                    const struct rendezvous_ops *ops, void *arg);
void rendezvous_destroy(struct rendezvous *rendezvous); /* accepts nullptr */

/* Tell the server that every rank has finished, or why they never will. */
void rendezvous_finish(struct rendezvous *rendezvous);
void rendezvous_fail(struct rendezvous *rendezvous, const char *why);

#endif
