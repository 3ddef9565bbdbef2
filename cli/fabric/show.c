#include "cli/fabric/fabric.h"
#include "cli/srig.h"
#include "common/array.h"
#include "common/buffer.h"
#include "common/must.h"
#include "common/text.h"
#include "fabric/model/label.h"
#include "fabric/slurm/job.h"
#include "fabric/view/view.h"

#include <err.h>

enum {
    KEY_PROMETHEUS = 0x100,
    KEY_GRAPHVIZ
};

struct wishes {
    struct setup setup;
    const char *nodes;
    uint32_t job;
    bool is_bad_only;
    void (*print)(const struct view *view, FILE *out);
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct wishes *wishes = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &wishes->setup;
    } else if (key == 'w' || key == ARGP_KEY_ARG) {
        if (wishes->nodes)
            argp_error(state, "give the nodes as one list, such as n1,n[4-7]");
        wishes->nodes = text;
    } else if (key == 'j') {
        if (text_parse_number(text, 1, UINT32_MAX, &wishes->job) < 0)
            argp_error(state, "'%s' is not a job's number", text);
    } else if (key == 'b') {
        wishes->is_bad_only = true;
    } else if (key == 'J' || key == KEY_PROMETHEUS || key == KEY_GRAPHVIZ) {
        wishes->print = key == 'J'            ? view_json
                        : key == KEY_GRAPHVIZ ? view_graphviz
                                              : view_prometheus;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct job_roll *roll_of_job(uint32_t id)
{
    struct job job;
    struct error trouble;

    slurm_init(nullptr);
    if (job_load(&job, id, true, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);

    struct job_roll *roll = must_have(job_roll_create(job.nodes));

    job_clear(&job);
    return roll;
}

static bool touches(const struct link *link, const struct job_roll *roll)
{
    if (!roll)
        return true;
    FOR_EACH_END (end, link) {
        const struct label_names names = label_names(end->device);

        for (size_t i = 0; i < ARRAY_LENGTH(names.all); i++) {
            if (job_roll_has(roll, names.all[i].text))
                return true;
        }
    }
    return false;
}

struct row {
    const struct link *link;
    char *label;
};

static int compare_rows(const void *a, const void *b)
{
    const struct row *left = a;
    const struct row *right = b;
    int order = (int)right->link->verdict - (int)left->link->verdict;

    if (order == 0)
        order = (int)left->link->ends[0]->device->kind - (int)right->link->ends[0]->device->kind;
    return order != 0 ? order : strverscmp(left->label, right->label);
}

static void sort(struct view *view)
{
    struct row *rows = must_allocate(view->count, sizeof(*rows));

    for (size_t i = 0; i < view->count; i++)
        rows[i] = (struct row){view->links[i], must_have(strdup(label_link(view->links[i]).text))};
    qsort(rows, view->count, sizeof(*rows), compare_rows);
    for (size_t i = 0; i < view->count; i++) {
        view->links[i] = rows[i].link;
        free(rows[i].label);
    }
    free(rows);
}

static void show(const struct fabric *fabric, const struct wishes *wishes)
{
    struct job_roll *named = wishes->nodes ? job_roll_create(wishes->nodes) : nullptr;
    struct job_roll *allocated = wishes->job ? roll_of_job(wishes->job) : nullptr;
    struct buffer *links = buffer_create();
    bool is_any_named = !wishes->nodes;

    if (wishes->nodes && !named)
        errx(SRIG_EXIT_USAGE, "'%s' is not a list of nodes, such as n1,n[4-7]", wishes->nodes);
    FOR_EACH_LINK (link, fabric) {
        if (!touches(link, named))
            continue;
        is_any_named = true;
        if (touches(link, allocated) && !(wishes->is_bad_only && link->verdict == VERDICT_OK))
            buffer_put(links, &link, sizeof(struct link *));
    }
    if (!is_any_named)
        errx(EXIT_FAILURE, "the last sweep found no link of %s", wishes->nodes);

    struct view view = {fabric, (const struct link **)links->data,
                        links->length / sizeof(struct link *)};

    sort(&view);
    wishes->print(&view, stdout);
    buffer_release(links);
    job_roll_destroy(named);
    job_roll_destroy(allocated);
}

int fabric_show(int argc, char *argv[])
{
    static const struct argp_option options[] = {
        {"node", 'w', "LIST", 0, "Only the links of these nodes or switches", 0},
        {"job", 'j', "JOB", 0, "Only the links of this job's nodes", 0},
        {"bad", 'b', nullptr, 0, "Only the links that are not ok", 0},
        {"json", 'J', nullptr, 0, "Print JSON", 0},
        {"prometheus", KEY_PROMETHEUS, nullptr, 0, "Print Prometheus's text format", 0},
        {"graphviz", KEY_GRAPHVIZ, nullptr, 0, "Print a graph for dot", 0},
        {"dot", KEY_GRAPHVIZ, nullptr, OPTION_ALIAS, nullptr, 0},
        {},
    };
    static const struct argp parser = {options, parse, "[LIST]",
                                       "Show the last sweep's links, worst first.",
                                       .children = setup_children};
    struct wishes wishes = {.print = view_table};

    argp_parse(&parser, argc, argv, 0, nullptr, &wishes);

    struct fabric *fabric = setup_load(&wishes.setup);

    show(fabric, &wishes);
    fabric_destroy(fabric);
    return EXIT_SUCCESS;
}
