/*
 * Where srig and the job's other steps find a step's root agent. Slurm tells anybody srun's host
 * and pid, but has no field for a port of ours, so both sides derive a few ports from those. The
 * agent takes the first that is free.
 */
#ifndef RIGGING_DOORBELL_H
#define RIGGING_DOORBELL_H

#include "mpi/tree/lobby.h"

struct doorbell_place {
    struct net_ports ports;   /* the site's */
    const char *munge_socket; /* likewise; borrowed */
    uint32_t srun_pid;
    uint32_t step;
};

/* Returns nullptr if no port is free. */
struct doorbell *doorbell_listen(struct event_base *base, const struct doorbell_place *place,
                                 lobby_handler *handler, void *arg);

/*
 * The host is a numeric address. The callback gets an open link to hand over, or nullptr and why
 * not; it may destroy the doorbell in that case.
 */
typedef void doorbell_answer(void *arg, struct link *link, const char *why);
struct doorbell *doorbell_ring(struct event_base *base, const struct doorbell_place *place,
                               const char *host, doorbell_answer *answer, void *arg);

/* Destroy the links that came of it first. Accepts nullptr. */
void doorbell_destroy(struct doorbell *doorbell);

#endif
