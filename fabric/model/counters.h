/* A port's error counters, under the names that Linux gives InfiniBand's. */
#ifndef RIGGING_COUNTERS_H
#define RIGGING_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

enum counter {
    COUNTER_SYMBOL,
    COUNTER_RECOVERY,
    COUNTER_RECEIVE,
    COUNTER_INTEGRITY,
    COUNTER_OVERRUN,
    COUNTER_DOWNED, /* those before it are errors of the link itself */
    COUNTER_REMOTE, /* this and the next have other causes, and give no verdict */
    COUNTER_DISCARD,
    COUNTERS
};

struct counters {
    uint32_t of[COUNTERS];
    uint32_t stuck; /* a bit for each that is at its maximum, and so cannot rise */
};

extern const char *const counter_names[COUNTERS];

/* Mark those that are at the maximum of InfiniBand's narrow counters. */
void counters_find_stuck(struct counters *counters);

/* Add what rose to a sum. A counter that fell was reset, and has risen from 0. */
void counters_add_rise(struct counters *sum, const struct counters *before,
                       const struct counters *after);

/* Append "symbol_error +12, ..." for those below the bound. Returns whether any has risen. */
bool counters_describe_rise(const struct counters *rise, enum counter bound, char *out,
                            size_t size);

#endif
