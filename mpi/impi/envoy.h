/* The root agent's part in --impi: it speaks for the step, and tells the nodes of the world. */
#ifndef RIGGING_IMPI_ENVOY_H
#define RIGGING_IMPI_ENVOY_H

#include "mpi/agent/control.h"
#include "mpi/tree/tree.h"

#include <event2/event.h>

struct envoy *envoy_create(struct event_base *base, struct tree *tree,
                           const struct control_setup *setup,
                           void (*report)(const struct control_report *report));
void envoy_destroy(struct envoy *envoy); /* accepts nullptr */

/* The step has failed; let the other clients know why. Accepts nullptr. */
void envoy_fail(struct envoy *envoy, const char *why);

#endif
