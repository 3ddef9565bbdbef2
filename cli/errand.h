/* What containment's subcommands share: a target, an order to each of its steps, and the rows. */
#ifndef RIGGING_ERRAND_H
#define RIGGING_ERRAND_H

#include "cli/target.h"
#include "common/bulletin.h"
#include "common/table.h"

#include <argp.h>

/* The columns with which each table begins. */
#define ERRAND_COLUMNS                                                                             \
    {"STEP", "job_step", TABLE_TEXT}, {"RANK", "rank", TABLE_COUNT}, {"NODE", "node", TABLE_TEXT}, \
    {                                                                                              \
        "STATE", "state", TABLE_TEXT                                                               \
    }

struct errand {
    struct order order;
    struct target target;
    bool json;
    uint64_t timeout_ms; /* 0 for none */

    /* Without --json. With no columns nothing is shown; with no add_row, a line for each row. */
    const struct table_column *columns;
    void (*add_row)(struct table *table, json_t *row);

    /* For ORDER_FOLLOW, which has no rows. */
    void (*on_events)(const struct errand *errand, const char *lines);
};

/*
 * Read the arguments, carry the order out and show the answer. Returns the exit status. The
 * subcommand's parser, if it has one, gets the errand as its input.
 */
int errand_run(struct errand *errand, const struct argp *own, int argc, char *argv[]);

#endif
