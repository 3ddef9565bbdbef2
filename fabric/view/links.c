/* The table and the JSON document. */
#include "common/must.h"
#include "common/table.h"
#include "fabric/model/label.h"
#include "fabric/view/view.h"

static const char *unless_empty(const char *text)
{
    return text[0] ? text : nullptr;
}

void view_table(const struct view *view, FILE *out)
{
    static const struct table_column columns[] = {
        {"VERDICT", "verdict", TABLE_TEXT}, {"FROM", "from", TABLE_TEXT},
        {"TO", "to", TABLE_TEXT},           {"CABLE", "cable", TABLE_TEXT},
        {"REASON", "reason", TABLE_TEXT},   {}};
    struct table table = table_create(columns);

    for (size_t i = 0; i < view->count; i++) {
        const struct link *link = view->links[i];
        json_t *row = must_have(
            json_pack("{ss ss ss ss? ss}", "verdict", verdict_names[link->verdict], "from",
                      label_port(link->ends[0]).text, "to", label_port(link->ends[1]).text, "cable",
                      unless_empty(label_cable(link).text), "reason", link->reason));

        table_add(&table, row, nullptr);
        json_decref(row);
    }

    char *text = table_finish(&table);

    if (text[0])
        fprintf(out, "%s\n", text);
    free(text);
}

static json_t *counters_of(const struct port *port)
{
    json_t *counters = port->has_counters ? json_object() : json_null();

    for (enum counter i = 0; i < COUNTERS && port->has_counters; i++)
        json_object_set_new(counters, counter_names[i], json_integer(port->counters.of[i]));
    return counters;
}

static json_t *end_of(const struct port *port)
{
    if (!port)
        return json_pack("{sn sn sn sn sn sn sn sn}", "node", "name", "description", "guid", "kind",
                         "port", "module", "counters");

    const struct device *device = port->device;
    const struct image *image = port_image(port);

    return json_pack("{ss? ss ss ss ss si so so}", "node", unless_empty(device->node), "name",
                     label_device(device).text, "description", device->description, "guid",
                     label_guid(device).text, "kind", device_kind_names[device->kind], "port",
                     port->number, "module", image ? view_module_json(image) : json_null(),
                     "counters", counters_of(port));
}

/* A link at a time: as one value, a large fabric would take hundreds of megabytes. */
void view_json(const struct view *view, FILE *out)
{
    fprintf(out, "{\"time\":%u,\"partial\":%s,\"links\":[", view->fabric->time,
            view->fabric->partial[0] ? "true" : "false");
    for (size_t i = 0; i < view->count; i++) {
        const struct link *link = view->links[i];
        json_t *object = must_have(json_pack(
            "{ss ss ss? ss? ss? s[oo]}", "verdict", verdict_names[link->verdict], "reason",
            link->reason, "rate", link->rate.mbps ? rate_format(link->rate).text : nullptr, "cable",
            unless_empty(label_cable(link).text), "change", unless_empty(link->change), "ends",
            end_of(link->ends[0]), end_of(link->ends[1])));
        char *text = must_have(json_dumps(object, VIEW_JSON_FLAGS));

        fprintf(out, "%s\n%s", i > 0 ? "," : "", text);
        free(text);
        json_decref(object);
    }
    fputs("\n]}\n", out);
}
