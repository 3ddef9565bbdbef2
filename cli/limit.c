#include "cli/errand.h"
#include "cli/srig.h"
#include "common/cgroup.h"
#include "common/limits.h"

#include <sys/xattr.h>
#include <unistd.h>

static const struct table_column columns[] = {ERRAND_COLUMNS, {"LIMITS", "limits", TABLE_TEXT}, {}};

static void add_rank(struct table *table, json_t *row)
{
    struct limits_text list = {"none"};
    const char *name = nullptr;
    const json_t *value = nullptr;
    size_t used = 0;

    json_object_foreach (json_object_get(row, "limits"), name, value) {
        if (used < sizeof(list.text) && json_is_string(value))
            used += (size_t)snprintf(list.text + used, sizeof(list.text) - used, "%s%s=%s",
                                     used ? "," : "", name, json_string_value(value));
    }
    json_object_set_new(row, "limits", json_string(list.text));
    table_add(table, row, nullptr);
}

static bool runs_in_a_rank(void)
{
    int own = cgroup_open_of(getpid(), CGROUP_V2);
    bool is_marked = own >= 0 && fgetxattr(own, CGROUP_RANK_MARK, nullptr, 0) >= 0;

    if (own >= 0)
        close(own);
    return is_marked;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    static struct limits changes;
    static struct limits_text written;
    struct errand *errand = state->input;
    struct error err;

    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (limits_parse(text, &changes, &err) < 0)
        argp_error(state, "%s", err.text);
    if (changes.of[LIMIT_ON_FAIL])
        argp_error(state, "on-fail= cannot change while the step runs");
    written = limits_format(&changes);
    errand->order.limits = written.text;
    return 0;
}

int srig_limit(int argc, char *argv[])
{
    static const struct argp parser = {
        .parser = parse,
        .args_doc = "[LIMITS]",
        .doc = "Show each rank's limits, after changing any that are given, such as "
               "mem=4G,procs=unlimited.",
    };
    struct errand errand = {.order = {.verb = ORDER_LIMIT, .number = runs_in_a_rank()},
                            .columns = columns,
                            .add_row = add_rank};

    return errand_run(&errand, &parser, argc, argv);
}
