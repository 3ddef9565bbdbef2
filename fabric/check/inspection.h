/* This node's own ports, with what is remembered of them since it booted. */
#ifndef RIGGING_INSPECTION_H
#define RIGGING_INSPECTION_H

#include "fabric/check/check.h"
#include "fabric/sweep/config.h"

/*
 * Look at them and judge them, and keep the result as the job's baseline if it has none or this is
 * its prolog. The fabric has no links if the node has no fabric. Returns nullptr after a failure.
 */
struct fabric *inspection_run(const struct check_request *request, struct error *err);

#endif
