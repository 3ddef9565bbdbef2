/*
 * A name may fit several devices, as a host's does, so a planned link claims any link that fits.
 * Only when all that fit are claimed are the rest blamed on what their ports lead to instead.
 */
#include "fabric/plan/verify.h"

#include "common/array.h"
#include "common/must.h"
#include "common/text.h"
#include "fabric/cable/module.h"
#include "fabric/model/label.h"

#include <ctype.h>

/* An entry of a set, which has a text for its key. */
struct name {
    struct buffer *devices; /* pointers */
    UT_hash_handle hh;
    char text[];
};

struct audit {
    const struct fabric *fabric;
    struct name *names;
    struct name *claimed; /* links, and the ports that a planned link began with, by address */
    struct name *blamed;  /* planned links, as a plan may give each from both ends */
    json_t *problems;
    size_t right;
};

static struct name *look_up(struct name **set, const char *text, bool adds)
{
    size_t length = strlen(text);
    struct name *key = must_allocate(1, sizeof(*key) + length + 1);
    struct name *found = nullptr;

    for (size_t i = 0; i < length; i++)
        key->text[i] = (char)tolower((uint8_t)text[i]);
    HASH_FIND(hh, *set, key->text, length, found); /* NOLINT(clang-analyzer-core.*) */
    if (found || !adds) {
        free(key);
        return found;
    }
    HASH_ADD_KEYPTR(hh, *set, key->text, length, key);
    return key;
}

static void clear(struct name *set)
{
    struct name *name = set;

    HASH_CLEAR(hh, set);
    for (struct name *next = nullptr; name; name = next) {
        next = name->hh.next;
        buffer_release(name->devices);
        free(name);
    }
}

static void index_devices(struct audit *audit)
{
    FOR_EACH_DEVICE (device, audit->fabric) {
        const struct label_names names = label_names(device);

        for (size_t i = 0; i < ARRAY_LENGTH(names.all); i++) {
            struct name *name = look_up(&audit->names, names.all[i].text, true);

            name->devices = name->devices ? name->devices : buffer_create();
            buffer_put(name->devices, &device, sizeof(struct device *));
        }
    }
}

struct suspects {
    const struct device *const *devices;
    size_t count;
    uint32_t port;
};

static struct suspects suspects_of(struct audit *audit, const struct cabling_end *end)
{
    const struct device *device = end->guid ? fabric_find(audit->fabric, end->guid) : nullptr;
    const struct name *name =
        look_up(&audit->names, device ? label_guid(device).text : end->name, false);

    if (!name)
        return (struct suspects){};
    return (struct suspects){(const struct device *const *)name->devices->data,
                             name->devices->length / sizeof(struct device *), end->port};
}

static bool is_among(const struct port *port, const struct suspects *suspects)
{
    for (size_t i = 0; port && i < suspects->count; i++) {
        if (suspects->devices[i] == port->device)
            return !suspects->port || suspects->port == port->number;
    }
    return false;
}

/* Is it a linked port of near's, that leads to one of far unless that is nullptr? */
static bool joins(const struct port *port, const struct suspects *near, const struct suspects *far)
{
    return port->link && (!near->port || near->port == port->number) &&
           (!far || is_among(port_peer(port), far));
}

static bool is_claimed(struct audit *audit, const void *thing, bool claims)
{
    char key[32] = "";

    TEXT_APPEND(key, "%p", thing);

    bool was_claimed = look_up(&audit->claimed, key, false);

    look_up(&audit->claimed, key, claims);
    return was_claimed;
}

/* A link from one of near, to one of far unless that is nullptr; an unclaimed one if there is one.
 */
static const struct link *search(struct audit *audit, const struct suspects *near,
                                 const struct suspects *far)
{
    const struct link *found = nullptr;

    for (size_t i = 0; i < near->count; i++) {
        FOR_EACH_PORT (port, near->devices[i]) {
            if (!joins(port, near, far))
                continue;
            found = port->link;
            if (!is_claimed(audit, found, false))
                return found;
        }
    }
    return found;
}

static struct label label_planned(const struct cabling_link *planned, bool is_reversed)
{
    struct label label = {""};

    for (size_t i = 0; i < 2; i++) {
        const struct cabling_end *end = &planned->ends[i != is_reversed];

        TEXT_APPEND(label.text, "%s%s", i > 0 ? " - " : "", end->name);
        if (end->port)
            TEXT_APPEND(label.text, "/%u", end->port);
    }
    return label;
}

static void blame(struct audit *audit, const char *problem, const struct cabling_link *planned,
                  const char *found)
{
    json_array_append_new(audit->problems,
                          json_pack("{ss so ss? ss?}", "problem", problem, "line",
                                    planned ? json_integer(planned->line) : json_null(), "planned",
                                    planned ? label_planned(planned, false).text : nullptr, "found",
                                    found));
}

static bool has_cable(const struct link *link, const struct cabling_link *planned)
{
    FOR_EACH_END (end, link) {
        const struct module module = end->image ? module_decode(end->image) : (struct module){};

        if ((!planned->serial[0] || strcasecmp(planned->serial, module.serial) == 0) &&
            (!planned->part[0] || strcasecmp(planned->part, module.part) == 0))
            return true;
    }
    return false;
}

static void examine(struct audit *audit, const struct cabling_link *planned,
                    const struct link *link)
{
    const struct label cable = label_cable(link);
    struct label found = {""};

    if (link->state != LINK_ACTIVE || link->verdict == VERDICT_UNKNOWN) {
        blame(audit, link->verdict == VERDICT_DOWN ? "down" : "unknown", planned, link->reason);
    } else if (rate_shortfall(link->rate, planned->rate)) {
        TEXT_APPEND(found.text, "%s, not %s", rate_format(link->rate).text,
                    rate_format(planned->rate).text);
        blame(audit, "slow", planned, found.text);
    } else if (!has_cable(link, planned)) {
        TEXT_APPEND(found.text, "%s, not %s%s%s", cable.text[0] ? cable.text : "an unread cable",
                    planned->part, planned->part[0] && planned->serial[0] ? " " : "",
                    planned->serial);
        blame(audit, cable.text[0] ? "cable" : "unknown", planned, found.text);
    } else {
        audit->right++;
    }
}

/* Any port of the first end that leads to the second, and that no earlier line began with. */
static bool claim_start(struct audit *audit, const struct suspects ends[2], bool fewer)
{
    for (size_t i = 0; i < ends[fewer].count; i++) {
        FOR_EACH_PORT (port, ends[fewer].devices[i]) {
            if (joins(port, &ends[fewer], &ends[!fewer]) &&
                !is_claimed(audit, fewer ? port_peer(port) : port, true))
                return true;
        }
    }
    return false;
}

static bool match(struct audit *audit, const struct cabling_link *planned)
{
    const struct suspects ends[] = {suspects_of(audit, &planned->ends[0]),
                                    suspects_of(audit, &planned->ends[1])};
    bool fewer = ends[1].count < ends[0].count;
    const struct link *link = search(audit, &ends[fewer], &ends[!fewer]);

    if (link && !is_claimed(audit, link, true))
        examine(audit, planned, link);
    /* Without both ports, a line that is repeated means another cable. */
    return link && ((ends[0].port && ends[1].port) || claim_start(audit, ends, fewer));
}

static void explain(struct audit *audit, const struct cabling_link *planned)
{
    const struct suspects ends[] = {suspects_of(audit, &planned->ends[0]),
                                    suspects_of(audit, &planned->ends[1])};
    struct label found = {""};

    if (look_up(&audit->blamed, label_planned(planned, true).text, false))
        return;
    look_up(&audit->blamed, label_planned(planned, false).text, true);
    for (size_t i = 0; i < 2; i++) {
        /* With any port of a switch to choose from, none is to blame. */
        const struct link *link =
            ends[i].count > 0 && (ends[i].port || ends[i].devices[0]->kind != DEVICE_SWITCH)
                ? search(audit, &ends[i], nullptr)
                : nullptr;

        if (link && link->ends[1] && link->verdict != VERDICT_DOWN &&
            !is_claimed(audit, link, true)) {
            blame(audit, "miswired", planned, label_link(link).text);
            return;
        }
        if (ends[i].count == 0)
            TEXT_APPEND(found.text, "%sno %s", found.text[0] ? ", " : "", planned->ends[i].name);
    }
    blame(audit, "missing", planned, found.text[0] ? found.text : nullptr);
}

json_t *verify(const struct fabric *fabric, const struct cabling_link *plan, size_t count,
               size_t *right)
{
    struct audit audit = {fabric, .problems = must_have(json_array())};
    bool *is_matched = must_allocate(count, sizeof(*is_matched));

    index_devices(&audit);
    for (size_t i = 0; i < count; i++)
        is_matched[i] = match(&audit, &plan[i]);
    for (size_t i = 0; i < count; i++) {
        if (!is_matched[i])
            explain(&audit, &plan[i]);
    }
    FOR_EACH_LINK (link, fabric) {
        if (link->state > LINK_DOWN && !is_claimed(&audit, link, false))
            blame(&audit, "unplanned", nullptr, label_link(link).text);
    }
    free(is_matched);
    clear(audit.names);
    clear(audit.claimed);
    clear(audit.blamed);
    *right = audit.right;
    return audit.problems;
}
