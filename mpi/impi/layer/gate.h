/* Between the gate, which knows no MPI's ABI, and the build of the layer that it loads. */
#ifndef RIGGING_LAYER_GATE_H
#define RIGGING_LAYER_GATE_H

#include <stdint.h>

/* The layer's version of MPI_X is this, then MPI_X. */
#define GATE_PREFIX "layer_"

struct gate_call {
    const char *name;
    uint32_t comms; /* a bit for each argument that is one */
    uint32_t groups;
    bool has_requests; /* its first two arguments are their count and array */
};

/* For a call that the layer has no version of. Fails the step if a handle spans clients. */
void layer_guard(const struct gate_call *call, const intptr_t *arguments);

#endif
