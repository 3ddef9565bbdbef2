#include "common/text.h"
#include "fabric/model/label.h"
#include "fabric/view/quote.h"
#include "fabric/view/view.h"

/* A node's adapters are one vertex. Graphviz merges vertices that are declared twice. */
static struct label declare(const struct link *link, size_t which, FILE *out)
{
    const struct device *device = link->ends[which] ? link->ends[which]->device : nullptr;
    struct label id = {""};

    if (!device)
        TEXT_APPEND(id.text, "beyond %s", label_link(link).text);
    else
        TEXT_APPEND(id.text, "%s", device->node[0] ? device->node : label_guid(device).text);
    quote(out, "  ", id.text);
    quote(out, " [label=",
          !device           ? "?"
          : device->node[0] ? device->node
                            : label_device(device).text);
    fputs(device && device->kind == DEVICE_SWITCH ? " shape=box];\n" : "];\n", out);
    return id;
}

void view_graphviz(const struct view *view, FILE *out)
{
    static const char *const styles[VERDICTS] = {"color=gray", "color=blue style=dotted penwidth=2",
                                                 "color=orange penwidth=3",
                                                 "color=red style=dashed penwidth=3"};

    fputs("graph fabric {\n  rankdir=BT;\n", out);
    for (size_t i = 0; i < view->count; i++) {
        const struct link *link = view->links[i];
        const struct label from = declare(link, 0, out);
        const struct label to = declare(link, 1, out);
        char finding[2 * FABRIC_TEXT_MAX] = "";

        quote(out, "  ", from.text);
        quote(out, " -- ", to.text);
        fprintf(out, " [%s", styles[link->verdict]);
        if (link->verdict != VERDICT_OK) {
            label_finding(link, finding, sizeof(finding));
            quote(out, " label=", verdict_names[link->verdict]);
            quote(out, " tooltip=", finding);
        }
        fputs("];\n", out);
    }
    fputs("}\n", out);
}
