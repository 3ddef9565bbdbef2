#include "fabric/model/fabric.h"

#include "common/must.h"
#include "common/text.h"
#include "fabric/cable/module.h"

#include <stdarg.h>
#include <stdio.h>

static char *no_text(void)
{
    return must_allocate(1, 1);
}

struct fabric *fabric_create(void)
{
    struct fabric *fabric = must_allocate(1, sizeof(*fabric));

    TAILQ_INIT(&fabric->links);
    fabric->partial = no_text();
    return fabric;
}

static void remove_ports(struct fabric *fabric, struct device *device)
{
    FOR_EACH_PORT (port, device) {
        if (port->link)
            fabric_disconnect(fabric, port->link);
        free(port->image);
    }
    free(device->ports);
    free(device->station);
    device->station = nullptr;
}

void fabric_destroy(struct fabric *fabric)
{
    if (!fabric)
        return;

    struct device *device = fabric->devices;

    HASH_CLEAR(hh, fabric->devices);
    for (struct device *next = nullptr; device; device = next) {
        next = device->hh.next;
        remove_ports(fabric, device);
        free(device->description);
        free(device->node);
        free(device);
    }
    free(fabric->partial);
    free(fabric);
}

void fabric_set_text(char **text, const char *bytes, size_t length_max)
{
    char escaped[FABRIC_TEXT_MAX];

    text_escape(escaped, sizeof(escaped), bytes, strnlen(bytes, length_max));
    if (strcmp(*text, escaped) == 0)
        return;
    free(*text);
    *text = must_have(strdup(escaped));
}

struct device *fabric_find(const struct fabric *fabric, uint64_t guid)
{
    struct device *device = nullptr;

    HASH_FIND(hh, fabric->devices, &guid, sizeof(guid), device);
    return device;
}

struct device *fabric_meet(struct fabric *fabric, uint64_t guid, enum device_kind kind,
                           unsigned port_count)
{
    struct device *device = fabric_find(fabric, guid);

    if (device && device->kind == kind && device->port_count == port_count)
        return device;
    if (port_count > FABRIC_PORTS_MAX ||
        (device ? device->is_met : HASH_COUNT(fabric->devices) >= FABRIC_DEVICES_MAX))
        return nullptr;
    if (device) {
        FOR_EACH_DEVICE (other, fabric) {
            FOR_EACH_PORT (port, other) {
                if (port->former && port->former->device == device)
                    port->former = nullptr;
            }
        }
        remove_ports(fabric, device);
    } else {
        device = must_allocate(1, sizeof(*device));
        *device = (struct device){.guid = guid, .description = no_text(), .node = no_text()};
        HASH_ADD(hh, fabric->devices, guid, sizeof(guid), device);
    }
    device->kind = kind;
    device->port_count = (uint8_t)port_count;
    device->ports = must_allocate(port_count + 1, sizeof(*device->ports));
    for (unsigned number = 0; number <= port_count; number++)
        device->ports[number] = (struct port){.device = device, .number = (uint8_t)number};
    return device;
}

void fabric_disconnect(struct fabric *fabric, struct link *link)
{
    FOR_EACH_END (end, link) {
        end->link = nullptr;
        end->is_cable_stale = true;
    }
    TAILQ_REMOVE(&fabric->links, link, next);
    free(link->change);
    free(link->reason);
    free(link);
}

static void release(struct fabric *fabric, struct port *port)
{
    if (!port || !port->link)
        return;
    FOR_EACH_END (end, port->link)
        end->former = port_peer(end);
    fabric_disconnect(fabric, port->link);
}

/* The same order whichever end was found first. */
static bool comes_before(const struct port *a, const struct port *b)
{
    if (a->device->kind != b->device->kind)
        return a->device->kind < b->device->kind;
    return a->device != b->device ? a->device->guid < b->device->guid : a->number < b->number;
}

struct link *fabric_connect(struct fabric *fabric, struct port *near, struct port *far)
{
    if (near->link && port_peer(near) == far)
        return near->link;
    release(fabric, near);
    release(fabric, far);

    struct link *link = must_allocate(1, sizeof(*link));
    bool is_reversed = far && comes_before(far, near);

    *link = (struct link){.ends = {is_reversed ? far : near, is_reversed ? near : far},
                          .state = LINK_DOWN,
                          .verdict = VERDICT_UNKNOWN,
                          .change = no_text(),
                          .reason = no_text()};
    FOR_EACH_END (end, link)
        end->link = link;
    TAILQ_INSERT_TAIL(&fabric->links, link, next);
    return link;
}

struct port *port_peer(const struct port *port)
{
    return port->link ? port->link->ends[port->link->ends[0] == port] : nullptr;
}

const struct image *port_image(const struct port *port)
{
    if (!port || port->image)
        return port ? port->image : nullptr;

    const struct port *peer = port_peer(port);

    return peer && peer->image && module_is_fixed(peer->image) ? peer->image : nullptr;
}

void port_count(struct port *port, const struct counters *counters)
{
    struct link *link = port->link;

    if (link && port->has_counters) {
        uint32_t other_bounces = link->fresh_rise.of[COUNTER_DOWNED];

        /* Both ends count the same bounces. */
        link->fresh_rise.of[COUNTER_DOWNED] = 0;
        counters_add_rise(&link->fresh_rise, &port->counters, counters);
        if (other_bounces > link->fresh_rise.of[COUNTER_DOWNED])
            link->fresh_rise.of[COUNTER_DOWNED] = other_bounces;
        link->has_bounced |= counters->of[COUNTER_DOWNED] != port->counters.of[COUNTER_DOWNED];
    }
    port->counters = *counters;
    port->has_counters = port->is_counted = true;
}

void link_note_change(struct link *link, uint32_t time, const char *format, ...)
{
    char change[FABRIC_TEXT_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(change, sizeof(change), format, args);
    va_end(args);
    fabric_set_text(&link->change, change, sizeof(change));
    link->change_time = time;
}
