#include "cli/fabric/fabric.h"
#include "fabric/slurm/publish.h"

#include <err.h>

int fabric_clear(int argc, char *argv[])
{
    static const struct argp parser = {
        .doc = "Take the sweeper's feature and comments off every node, and resume those that it "
               "drained. Stop the service first.",
        .children = setup_children};
    static struct config config;
    struct setup setup = {};
    struct publication done;
    struct board board;
    struct error trouble;

    argp_parse(&parser, argc, argv, 0, nullptr, &setup);
    slurm_init(nullptr);
    if (setup_read(&setup, &config, &trouble) < 0 || board_load(&board, nullptr, &trouble) < 0 ||
        publish(nullptr, &config, &board, &done, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);
    board_clear(&board);
    return EXIT_SUCCESS;
}
