/* The table of --contain-report. */
#ifndef RIGGING_REPORT_H
#define RIGGING_REPORT_H

#include "common/table.h"

#include <stdint.h>

/* The columns that srig stat shows too. */
#define REPORT_ACCOUNTS                                                                            \
    {"WALL", "wall_s", TABLE_SECONDS}, {"USER", "cpu_user_s", TABLE_SECONDS},                      \
        {"SYSTEM", "cpu_system_s", TABLE_SECONDS}, {"PEAK-ANON", "peak_anon_bytes", TABLE_BYTES},  \
        {"PEAK-CACHE", "peak_cache_bytes", TABLE_BYTES}, {"READ", "read_bytes", TABLE_BYTES},      \
        {"WRITTEN", "write_bytes", TABLE_BYTES}, {"READS", "read_ops", TABLE_COUNT},               \
        {"WRITES", "write_ops", TABLE_COUNT}, {"PROCS", "procs_total", TABLE_COUNT},               \
    {                                                                                              \
        "PEAK-PROCS", "procs_peak", TABLE_COUNT                                                    \
    }

/* rows is by rank, with nullptr for any that never came. The caller frees the lines. */
char *report_write(char *const *rows, uint32_t count);

#endif
