#include "cli/errand.h"
#include "cli/srig.h"
#include "common/text.h"

static const struct table_column columns[] = {
    ERRAND_COLUMNS, {"EXIT", "exit_code", TABLE_COUNT}, {}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct errand *errand = state->input;

    if (key != 't')
        return ARGP_ERR_UNKNOWN;
    if (text_parse_duration_ms(text, &errand->timeout_ms) < 0)
        argp_error(state, "'%s' is not a time; write " TEXT_DURATION_FORMS, text);
    return 0;
}

int srig_wait(int argc, char *argv[])
{
    static const struct argp_option options[] = {
        {"timeout", 't', "TIME", 0, "Give up after this long, with status 124", 0},
        {},
    };
    static const struct argp parser = {
        options, parse, .doc = "Wait until each rank's tree is empty, and show how it ended."};
    struct errand errand = {.order.verb = ORDER_WAIT, .columns = columns};

    return errand_run(&errand, &parser, argc, argv);
}
