/*
 * This node's counters as each job found them. They are slots of one file, which later jobs take
 * over, because an epilog to remove a file would make every job slower to complete.
 */
#ifndef RIGGING_BASELINE_H
#define RIGGING_BASELINE_H

#include "fabric/model/fabric.h"

enum {
    BASELINE_PORTS_MAX = 32
};

struct baseline {
    uint32_t job;
    uint32_t count;
    struct baseline_port {
        uint64_t guid;
        uint32_t number;
        struct counters counters;
    } ports[BASELINE_PORTS_MAX];
};

/* It has no ports if none was kept for the job. */
struct baseline baseline_load(uint32_t job);

/* Writers must take turns. */
void baseline_save(uint32_t job, const struct fabric *fabric);

/* nullptr if it has none for the port. */
const struct counters *baseline_find(const struct baseline *baseline, const struct port *port);

#endif
