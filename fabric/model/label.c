#include "fabric/model/label.h"

#include "common/array.h"
#include "common/text.h"
#include "fabric/cable/module.h"

#include <fnmatch.h>
#include <inttypes.h>

const char *const verdict_names[VERDICTS] = {"ok", "unknown", "degraded", "down"};
const char *const device_kind_names[DEVICE_KINDS] = {"adapter", "switch", "router"};

struct label label_host(const struct device *device)
{
    struct label label;

    label.text[0] = '\0';
    TEXT_APPEND(label.text, "%.*s", (int)strcspn(device->description, " "), device->description);
    return label;
}

struct label label_guid(const struct device *device)
{
    struct label label;

    label.text[0] = '\0';
    TEXT_APPEND(label.text, "0x%016" PRIx64, device->guid);
    return label;
}

struct label label_device(const struct device *device)
{
    const char *description = device->description;
    size_t node_length = strlen(device->node);
    bool is_factory = !description[0] || strstr(description, "Mellanox Technologies");
    struct label label;

    label.text[0] = '\0';
    if (node_length > 0 && (strncasecmp(description, device->node, node_length) != 0 ||
                            !strchr(" .", description[node_length])))
        TEXT_APPEND(label.text, "%s ", device->node);
    /* A managed Mellanox switch is "MF0;name:model/U1". */
    if (strncmp(description, "MF0;", 4) == 0)
        TEXT_APPEND(label.text, "%.*s", (int)strcspn(description + 4, ":"), description + 4);
    else
        TEXT_APPEND(label.text, "%s", is_factory ? label_guid(device).text : description);
    /* The boards of one chassis share its name. */
    if (strncmp(description, "MF0;", 4) == 0 &&
        strchr(description, '/') != strrchr(description, '/'))
        TEXT_APPEND(label.text, "%s", strchr(description, '/'));
    return label;
}

struct label label_port(const struct port *port)
{
    if (!port)
        return (struct label){"?"};

    struct label label = label_device(port->device);

    TEXT_APPEND(label.text, "/%u", port->number);
    return label;
}

struct label label_link(const struct link *link)
{
    struct label label = label_port(link->ends[0]);

    if (link->ends[1])
        TEXT_APPEND(label.text, " - %s", label_port(link->ends[1]).text);
    return label;
}

struct label label_cable(const struct link *link)
{
    struct label label;

    label.text[0] = '\0';
    FOR_EACH_END (end, link) {
        if (!end->image)
            continue;

        const struct module_label module = module_label(end->image);

        if (strcmp(label.text, module.text) != 0)
            TEXT_APPEND(label.text, "%s%s", label.text[0] ? " and " : "", module.text);
    }
    return label;
}

void label_finding(const struct link *link, char *out, size_t size)
{
    const struct locality *locality = &link->ends[0]->device->locality;
    const struct label cable = label_cable(link);

    text_append(out, size, "%s: %s", label_link(link).text, link->reason);
    if (cable.text[0])
        text_append(out, size, ", cable %s", cable.text);
    if (locality->numa_node)
        text_append(out, size, ", NUMA node %u", locality->numa_node - 1);
    if (locality->pcie_lanes)
        text_append(out, size, ", PCIe x%u", locality->pcie_lanes);
    if (locality->pcie_lanes && locality->pcie_lanes < locality->pcie_lanes_max)
        text_append(out, size, " of x%u", locality->pcie_lanes_max);
}

struct label_names label_names(const struct device *device)
{
    struct label_names names = {{label_guid(device), label_device(device), label_host(device)}};

    TEXT_APPEND(names.all[3].text, "%s", device->node);
    TEXT_APPEND(names.all[4].text, "%s", device->description);
    return names;
}

bool label_matches(const struct device *device, const char *pattern)
{
    const struct label_names names = label_names(device);

    for (size_t i = 0; i < ARRAY_LENGTH(names.all); i++) {
        if (names.all[i].text[0] && fnmatch(pattern, names.all[i].text, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}
