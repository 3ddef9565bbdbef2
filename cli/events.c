#include "cli/errand.h"
#include "cli/srig.h"
#include "common/text.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* The agent is the job's owner's, and the reader may be root: its bytes are never passed on. */
static void print_event(const char *ranks, const char *line, size_t length)
{
    json_t *event = json_loadb(line, length, 0, nullptr);
    const json_t *rank = json_object_get(event, "rank");

    /* An event with no rank is a count of dropped ones, which concerns every reader. */
    if (event &&
        (!rank || !ranks[0] || text_lists_rank(ranks, (uint32_t)json_integer_value(rank)))) {
        json_dumpf(event, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    json_decref(event);
}

static void print(const struct errand *errand, const char *lines)
{
    for (const char *end = nullptr; (end = strchr(lines, '\n')); lines = end + 1)
        print_event(errand->target.ranks, lines, (size_t)(end - lines));
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the output");
}

int srig_events(int argc, char *argv[])
{
    static const struct argp parser = {.doc = "Print the ranks' failures so far, and then every "
                                              "event until their trees are empty, as JSON lines."};
    struct errand errand = {.order.verb = ORDER_FOLLOW, .on_events = print};

    return errand_run(&errand, &parser, argc, argv);
}
