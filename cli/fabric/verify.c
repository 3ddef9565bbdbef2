#include "fabric/plan/verify.h"

#include "cli/fabric/fabric.h"
#include "cli/srig.h"
#include "common/file.h"
#include "common/table.h"

#include <err.h>

struct wishes {
    struct setup setup;
    const char *path;
    bool json;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct wishes *wishes = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &wishes->setup;
    else if (key == 'J')
        wishes->json = true;
    else if (key == ARGP_KEY_ARG && !wishes->path)
        wishes->path = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name the plan's file");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static struct buffer *read_plan(const char *path)
{
    struct error trouble;
    struct buffer *links = buffer_create();
    struct buffer *contents = file_read(path, CABLING_FILE_MAX, &trouble);
    char *text = contents ? file_text(contents, &trouble) : nullptr;

    if (!text || (cabling_is_discovery(text) ? cabling_parse_discovery
                                             : cabling_parse_csv)(text, links, &trouble) < 0)
        errx(SRIG_EXIT_USAGE, "%s: %s", path, trouble.text);
    if (links->length == 0)
        errx(SRIG_EXIT_USAGE,
             "%s lists no cable; write rows of from,from_port,to,to_port, or give ibnetdiscover's "
             "output",
             path);
    buffer_release(contents);
    return links;
}

static void print_table(const json_t *problems, size_t right)
{
    static const struct table_column columns[] = {{"PROBLEM", "problem", TABLE_TEXT},
                                                  {"LINE", "line", TABLE_COUNT},
                                                  {"PLANNED", "planned", TABLE_TEXT},
                                                  {"FOUND", "found", TABLE_TEXT},
                                                  {}};
    struct table table = table_create(columns);
    size_t count = json_array_size(problems);

    for (size_t i = 0; i < count; i++)
        table_add(&table, json_array_get(problems, i), nullptr);

    char *text = table_finish(&table);

    printf("%s%s%zu as planned, %zu not\n", text, count > 0 ? "\n" : "", right, count);
    free(text);
}

int fabric_verify(int argc, char *argv[])
{
    static const struct argp_option options[] = {{"json", 'J', nullptr, 0, "Print JSON", 0}, {}};
    static const struct argp parser = {
        options, parse, "PLAN",
        "Compare the last sweep with a plan: CSV with from,from_port,to,to_port and perhaps rate, "
        "serial and part, or ibnetdiscover's output. Exits with 1 if they differ.",
        .children = setup_children};
    struct wishes wishes = {};
    size_t right = 0;

    argp_parse(&parser, argc, argv, 0, nullptr, &wishes);

    struct buffer *plan = read_plan(wishes.path);
    struct fabric *fabric = setup_load(&wishes.setup);
    json_t *problems = verify(fabric, (const struct cabling_link *)plan->data,
                              plan->length / sizeof(struct cabling_link), &right);
    int status = json_array_size(problems) > 0 ? EXIT_FAILURE : EXIT_SUCCESS;

    if (wishes.json) {
        printf("{\"as_planned\":%zu,\"problems\":", right);
        json_dumpf(problems, stdout, JSON_COMPACT);
        puts("}");
    } else {
        print_table(problems, right);
    }
    json_decref(problems);
    fabric_destroy(fabric);
    buffer_release(plan);
    return status;
}
