#include "cli/errand.h"
#include "cli/srig.h"

int srig_suspend(int argc, char *argv[])
{
    static const struct argp parser = {
        .doc = "Freeze each rank's tree, and return once all of it has stopped."};

    return errand_run(&(struct errand){.order.verb = ORDER_SUSPEND}, &parser, argc, argv);
}

int srig_resume(int argc, char *argv[])
{
    static const struct argp parser = {.doc = "Undo srig suspend."};

    return errand_run(&(struct errand){.order.verb = ORDER_RESUME}, &parser, argc, argv);
}
