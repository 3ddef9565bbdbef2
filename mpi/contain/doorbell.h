/*
 * Where srig finds a step's root agent. Slurm tells anybody srun's host and pid, but has no field
 * for a port of ours, so both sides derive a few ports from those. The agent takes the first that
 * is free.
 */
#ifndef RIGGING_DOORBELL_H
#define RIGGING_DOORBELL_H

#include "common/net.h"

enum {
    DOORBELL_TRIES = 16,
    DOORBELL_PORT_LOW = 20000, /* unless the site names a range; below the kernel's own choices */
    DOORBELL_PORT_HIGH = 29999,
};

/* In place of the step's key, for MUNGE. */
static inline uint64_t doorbell_key(uint32_t srun_pid, uint32_t step)
{
    return (uint64_t)step << 32 | srun_pid;
}

/* The port of one try, or 0 when there are no more. */
static inline uint16_t doorbell_port(struct net_ports ports, uint64_t key, uint32_t try)
{
    if (ports.low == 0)
        ports = (struct net_ports){DOORBELL_PORT_LOW, DOORBELL_PORT_HIGH};

    uint32_t count = ports.high - ports.low + 1U;
    uint64_t scattered = key * 0x9e3779b97f4a7c15ULL >> 32;

    return try < DOORBELL_TRIES && try < count ? (uint16_t)(ports.low + (scattered + try) % count)
                                               : 0;
}

#endif
