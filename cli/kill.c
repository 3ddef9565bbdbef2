#include "cli/errand.h"
#include "cli/srig.h"
#include "common/text.h"

#include <signal.h>
#include <string.h>

static int parse_signal(const char *text, uint32_t *number)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;

    for (*number = 1; *number < NSIG; (*number)++) {
        const char *known = sigabbrev_np((int)*number);

        if (known && strcasecmp(name, known) == 0)
            return 0;
    }
    return text_parse_number(text, 1, NSIG - 1, number);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    static int given;
    struct order *order = &((struct errand *)state->input)->order;

    if (key != 's' && key != 'e')
        return ARGP_ERR_UNKNOWN;
    if (given != 0 && given != key)
        argp_error(state, "give --signal or --exit-code, not both");
    given = key;
    if (key == 'e' && text_parse_number(text, 0, UINT8_MAX, &order->number) < 0)
        argp_error(state, "'%s' is not an exit code; write a number from 0 to 255", text);
    if (key == 's' && parse_signal(text, &order->number) < 0)
        argp_error(state, "'%s' is not a signal; write TERM, SIGUSR1, 15 or the like", text);
    order->verb = key == 's' && order->number != SIGKILL ? ORDER_SIGNAL : ORDER_KILL;
    if (key == 's' && order->number == SIGKILL)
        order->number = text_exit_code(SIGKILL);
    return 0;
}

int srig_kill(int argc, char *argv[])
{
    static const struct argp_option options[] = {
        {"signal", 's', "SIGNAL", 0, "Only send this to every process, and return at once", 0},
        {"exit-code", 'e', "CODE", 0, "The ranks' exit code (137); with 0 they do not fail", 0},
        {},
    };
    static const struct argp parser = {
        options, parse, .doc = "Kill each rank's tree, and return once it is empty."};
    struct errand errand = {.order = {.verb = ORDER_KILL, .number = text_exit_code(SIGKILL)}};

    return errand_run(&errand, &parser, argc, argv);
}
