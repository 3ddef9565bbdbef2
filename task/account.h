/* What users read of a rank, as JSON. docs/srig.md and docs/contain.md define the keys. */
#ifndef RIGGING_ACCOUNT_H
#define RIGGING_ACCOUNT_H

#include "task/warden.h"

/* A row always has the rank's state and limits. */
enum account_detail {
    ACCOUNT_STATE,
    ACCOUNT_USAGE,
    ACCOUNT_PROCESSES
};

json_t *account_row(const struct rank *rank, enum account_detail detail);

uint8_t account_exit_code(const struct rank *rank);

/* Send an event, at a monotonic time or 0 for now. Takes over the details, which may be nullptr. */
void account_tell(const struct rank *rank, enum bulletin_kind kind, const char *name,
                  uint64_t time_us, const struct process *process, json_t *details);

#endif
