/* What the sweep's target shares with its stand-in for libopamgt. */
#ifndef RIGGING_FUZZ_SWEEP_H
#define RIGGING_FUZZ_SWEEP_H

#include "common/reader.h"

/* Omni-Path's tables. An answer is whole records. */
enum sweep_table {
    SWEEP_NODES,
    SWEEP_PORTS,
    SWEEP_LINKS,
    SWEEP_CABLES,
    SWEEP_COUNTERS,
    SWEEP_TABLES
};

struct reader sweep_next_table(enum sweep_table table);
void sweep_sow_table(enum sweep_table table, const void *records, size_t size);

/* memory is a module's. */
void sweep_sow_omnipath(const uint8_t *memory);

#endif
