#include "cli/errand.h"
#include "cli/srig.h"
#include "mpi/contain/report.h"

static const struct table_column columns[] = {
    ERRAND_COLUMNS,
    {"ACTIVE", "procs_active", TABLE_COUNT},
    {"ANON", "anon_bytes", TABLE_BYTES},
    REPORT_ACCOUNTS,
    {},
};

int srig_stat(int argc, char *argv[])
{
    static const struct argp parser = {.doc = "Show what each rank's tree has used so far."};
    struct errand errand = {.order.verb = ORDER_STAT, .columns = columns};

    return errand_run(&errand, &parser, argc, argv);
}
