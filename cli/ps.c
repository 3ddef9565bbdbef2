#include "cli/errand.h"
#include "cli/srig.h"
#include "common/must.h"
#include "common/text.h"

enum {
    DEPTH_MAX = 32 /* deeper processes are drawn beside their parents */
};

static const struct table_column columns[] = {
    ERRAND_COLUMNS,
    {"PID", "pid", TABLE_COUNT},
    {"S", "letter", TABLE_TEXT},
    {"THREADS", "threads", TABLE_COUNT},
    {"CPU", "cpu_s", TABLE_SECONDS},
    {"RSS", "rss_bytes", TABLE_BYTES},
    {"COMMAND", "command", TABLE_TREE},
    {},
};

struct twig {
    uint32_t pid;
    uint32_t parent;
    struct libscols_line *line;
};

static unsigned depth_of(const struct libscols_line *line)
{
    unsigned depth = 0;

    while (depth < DEPTH_MAX && (line = scols_line_get_parent(line)))
        depth++;
    return depth;
}

/* The list is not one moment's, so a pid that was used again could close a loop. */
static bool is_ancestor(const struct libscols_line *line, const struct libscols_line *of)
{
    while (of && of != line)
        of = scols_line_get_parent(of);
    return of;
}

static void join_twigs(struct twig *twigs, size_t count)
{
    qsort(twigs, count, sizeof(*twigs), text_compare_ranks);
    for (const struct twig *it = twigs; it < twigs + count; it++) {
        const struct twig *parent =
            bsearch(&it->parent, twigs, count, sizeof(*twigs), text_compare_ranks);
        struct libscols_line *above = parent ? parent->line : nullptr;

        if (above && depth_of(above) == DEPTH_MAX)
            above = scols_line_get_parent(above);
        if (above && !is_ancestor(it->line, above))
            must_succeed(scols_line_add_child(above, it->line));
    }
}

static void add_rank(struct table *table, json_t *row)
{
    const json_t *processes = json_object_get(row, "processes");
    size_t count = json_array_size(processes);
    struct twig *twigs = must_allocate(count, sizeof(*twigs));

    if (count == 0)
        table_add(table, row, nullptr);
    for (size_t i = 0; i < count; i++) {
        json_t *process = json_array_get(processes, i);

        json_object_set(process, "letter", json_object_get(process, "state"));
        json_object_del(process, "state");
        json_object_update_missing(process, row);
        json_object_del(process, "processes");
        twigs[i] = (struct twig){(uint32_t)json_integer_value(json_object_get(process, "pid")),
                                 (uint32_t)json_integer_value(json_object_get(process, "ppid")),
                                 table_add(table, process, nullptr)};
    }
    join_twigs(twigs, count);
    free(twigs);
}

int srig_ps(int argc, char *argv[])
{
    static const struct argp parser = {.doc = "Show each rank's process tree."};
    struct errand errand = {.order.verb = ORDER_PS, .columns = columns, .add_row = add_rank};

    return errand_run(&errand, &parser, argc, argv);
}
