/*
 * Slurm wants layers: a switch lists either nodes or switches. Those with nodes are the first
 * layer, and each other switch lists its neighbours in the layer below. A job can only span nodes
 * that are beneath one switch, so if no switch is above them all, one is made up.
 */
#include "common/must.h"
#include "fabric/model/label.h"
#include "fabric/view/view.h"

struct floor {
    const struct device *device;
    unsigned layer;
    bool has_parent;
    size_t mark; /* of the last search that came by */
    UT_hash_handle hh;
};

struct building {
    struct floor *floors; /* by layer */
    struct floor *by_device;
    size_t count;
    size_t leaves;
};

static struct floor *floor_of(const struct building *building, const struct port *port)
{
    const struct port *peer = port_peer(port);
    struct floor *floor = nullptr;

    if (peer)
        HASH_FIND_PTR(building->by_device, &peer->device, floor);
    return floor;
}

static void add(struct building *building, const struct device *device, unsigned layer)
{
    struct floor *floor = &building->floors[building->count++];

    *floor = (struct floor){.device = device, .layer = layer};
    HASH_ADD_PTR(building->by_device, device, floor);
}

static const char *node_at(const struct port *port)
{
    return port_peer(port) && port_peer(port)->device->node[0] ? port_peer(port)->device->node
                                                               : nullptr;
}

static int compare_floors(const void *a, const void *b)
{
    uint64_t left = ((const struct floor *)a)->device->guid;
    uint64_t right = ((const struct floor *)b)->device->guid;

    return (left > right) - (left < right);
}

/* Links that are down count too: they will be mended, and the file outlasts that. */
static void build(struct building *building, const struct fabric *fabric)
{
    FOR_EACH_DEVICE (device, fabric) {
        bool has_node = false;

        FOR_EACH_PORT (port, device)
            has_node |= node_at(port) != nullptr;
        if (has_node && device->kind == DEVICE_SWITCH)
            building->floors[building->leaves++].device = device;
    }
    qsort(building->floors, building->leaves, sizeof(struct floor), compare_floors);
    while (building->count < building->leaves)
        add(building, building->floors[building->count].device, 0);
    for (size_t i = 0; i < building->count; i++) {
        FOR_EACH_PORT (port, building->floors[i].device) {
            const struct port *peer = port_peer(port);

            if (peer && peer->device->kind == DEVICE_SWITCH && !floor_of(building, port))
                add(building, peer->device, building->floors[i].layer + 1);
        }
    }
}

static bool is_first_to(const struct port *port)
{
    for (const struct port *earlier = port->device->ports + 1; earlier < port; earlier++) {
        if (node_at(port)
                ? node_at(earlier) && strcmp(node_at(earlier), node_at(port)) == 0
                : port_peer(earlier) && port_peer(earlier)->device == port_peer(port)->device)
            return false;
    }
    return true;
}

static void print_floor(const struct building *building, const struct floor *floor, FILE *out)
{
    const char *separator = floor->layer == 0 ? " Nodes=" : " Switches=";

    fprintf(out, "# %s (%s)\nSwitchName=switch%td", label_device(floor->device).text,
            label_guid(floor->device).text, floor - building->floors + 1);
    FOR_EACH_PORT (port, floor->device) {
        struct floor *below = floor_of(building, port);

        if (node_at(port) && is_first_to(port)) {
            fprintf(out, "%s%s", separator, node_at(port));
            separator = ",";
        } else if (below && below->layer + 1 == floor->layer && is_first_to(port)) {
            fprintf(out, "%sswitch%td", separator, below - building->floors + 1);
            separator = ",";
            below->has_parent = true;
        }
    }
    fputc('\n', out);
}

static bool is_above_all(const struct building *building, size_t top)
{
    size_t leaves = 0;

    building->floors[top].mark = top + 1;
    for (const struct floor *it = &building->floors[top] + 1; it-- > building->floors;) {
        if (it->mark != top + 1)
            continue;
        leaves += it->layer == 0;
        FOR_EACH_PORT (port, it->device) {
            struct floor *below = floor_of(building, port);

            if (below && below->layer + 1 == it->layer)
                below->mark = top + 1;
        }
    }
    return leaves == building->leaves;
}

int view_topology(const struct fabric *fabric, FILE *out, struct error *err)
{
    struct building building = {
        .floors = must_allocate(HASH_COUNT(fabric->devices), sizeof(struct floor))};
    const char *separator =
        "# Not a real switch: it lets a job span the others.\nSwitchName=all Switches=";
    bool has_top = false;

    build(&building, fabric);
    for (size_t i = 0; i < building.count; i++)
        print_floor(&building, &building.floors[i], out);
    for (size_t i = building.count; i-- > 0 && !has_top;)
        has_top = !building.floors[i].has_parent && is_above_all(&building, i);
    for (size_t i = 0; i < building.count && !has_top; i++) {
        if (!building.floors[i].has_parent) {
            fprintf(out, "%sswitch%zu", separator, i + 1);
            separator = ",";
        }
    }
    if (building.count > 0 && !has_top)
        fputc('\n', out);
    HASH_CLEAR(hh, building.by_device);
    free(building.floors);
    if (building.count == 0)
        return error_set(err, "no switch leads to an adapter of a Slurm node. Sweep without "
                              "--no-slurm, and see \"Adapters and nodes\" in sweeper.md");
    return 0;
}
