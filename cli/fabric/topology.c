#include "cli/fabric/fabric.h"
#include "fabric/view/view.h"

#include <err.h>

int fabric_topology(int argc, char *argv[])
{
    static const struct argp parser = {
        .doc = "Print a topology.conf for topology/tree, from the last sweep.",
        .children = setup_children};
    struct setup setup = {};
    struct error trouble;

    argp_parse(&parser, argc, argv, 0, nullptr, &setup);

    struct fabric *fabric = setup_load(&setup);

    if (view_topology(fabric, stdout, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);
    fabric_destroy(fabric);
    return EXIT_SUCCESS;
}
