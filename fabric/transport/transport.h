/* The ways to reach a fabric's ports. */
#ifndef RIGGING_TRANSPORT_H
#define RIGGING_TRANSPORT_H

#include "fabric/sweep/reading.h"

struct transport {
    /* Meet devices, measure and trace their ports, and read their counters. */
    int (*explore)(struct survey *survey, struct error *err);

    /* Begin to get some of the span's bytes, for reading_take. */
    void (*fetch)(struct reading *reading);

    /* Return once every fetch has had its answer, also those that answers lead to. */
    void (*await)(struct survey *survey);

    /* Also after explore has failed. */
    void (*close)(struct survey *survey);
};

extern const struct transport infiniband_transport;
extern const struct transport omnipath_transport;
extern const struct transport host_transport; /* this host's own ports, of any kind */

/* As configured, or as this host's ports suggest. Returns nullptr if that one was not built. */
const struct transport *transport_choose(const struct config *config, struct error *err);

#endif
