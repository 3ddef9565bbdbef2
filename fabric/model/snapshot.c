/*
 * The format: MAGIC, the version, then the fields in the order of the carry functions, which serve
 * for both saving and loading. Numbers have 32 bits, big-endian, and texts end in a NUL. Modules
 * are stored as the bytes that were read, so that a later decoder can make more of them.
 * A new version must still load the old ones: tests/data has a sample of each.
 */
#include "fabric/model/snapshot.h"

#include "common/file.h"
#include "common/must.h"
#include "common/reader.h"
#include "fabric/cable/module.h"

#include <errno.h>
#include <sys/param.h>

#define MAGIC "slurm-rigging fabric snapshot\n"

enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_FILE_MAX = 1 << 30,
    KNOWN_BITS = 8 /* bytes of an image for each byte of its map */
};

struct codec {
    struct fabric *fabric;
    struct buffer *out; /* nullptr when loading */
    struct reader in;
};

static uint32_t carry(struct codec *codec, uint32_t value, uint32_t max)
{
    if (codec->out) {
        buffer_put_u32(codec->out, value);
        return value;
    }
    value = reader_u32(&codec->in);
    codec->in.overrun |= value > max;
    return value > max ? 0 : value;
}

#define CARRY(field, max) ((field) = (typeof(field))carry(codec, field, max))
#define CARRY_NUMBER(field) CARRY(field, UINT32_MAX)

static uint64_t carry_guid(struct codec *codec, uint64_t guid)
{
    uint64_t high = carry(codec, (uint32_t)(guid >> 32), UINT32_MAX);

    return high << 32 | carry(codec, (uint32_t)guid, UINT32_MAX);
}

static void carry_text(struct codec *codec, char **text)
{
    if (codec->out)
        buffer_put_string(codec->out, *text);
    else
        fabric_set_text(text, reader_string(&codec->in), FABRIC_TEXT_MAX);
}

static void carry_bytes(struct codec *codec, uint8_t *bytes, size_t length)
{
    const uint8_t *stored = codec->out ? nullptr : reader_take(&codec->in, length);

    if (codec->out)
        buffer_put(codec->out, bytes, length);
    else if (stored)
        memcpy(bytes, stored, length);
}

static void carry_counters(struct codec *codec, struct counters *counters)
{
    static const struct counters zeros;

    if (!carry(codec, memcmp(counters, &zeros, sizeof(zeros)) != 0, true))
        return;
    for (enum counter i = 0; i < COUNTERS; i++)
        CARRY_NUMBER(counters->of[i]);
    CARRY_NUMBER(counters->stuck);
}

static void carry_image(struct codec *codec, struct image **image)
{
    if (!carry(codec, *image != nullptr, true))
        return;
    if (!*image)
        *image = must_allocate(1, sizeof(**image));
    carry_bytes(codec, (*image)->known, sizeof((*image)->known));
    for (size_t i = 0; i < sizeof((*image)->known); i++) {
        if ((*image)->known[i])
            carry_bytes(codec, (*image)->bytes + i * KNOWN_BITS, KNOWN_BITS);
    }
    codec->in.overrun |= !codec->out && !module_is_known(*image);
}

static void carry_port(struct codec *codec, struct port *port)
{
    CARRY(port->has_counters, true);
    carry_counters(codec, &port->counters);
    CARRY(port->cable, CABLE_STATUSES - 1);
    CARRY(port->is_cable_stale, true);
    CARRY_NUMBER(port->cable_time);
    carry_image(codec, &port->image);
}

/* The device or link to save, or nullptr to load one. */
static void carry_device(struct codec *codec, struct device *device)
{
    uint64_t guid = carry_guid(codec, device ? device->guid : 0);
    enum device_kind kind = carry(codec, device ? device->kind : 0, DEVICE_KINDS - 1);
    unsigned port_count = carry(codec, device ? device->port_count : 0, FABRIC_PORTS_MAX);

    if (!device && !fabric_find(codec->fabric, guid))
        device = fabric_meet(codec->fabric, guid, kind, port_count);
    if (!device) {
        codec->in.overrun = true;
        return;
    }
    carry_text(codec, &device->description);
    carry_text(codec, &device->node);
    CARRY_NUMBER(device->model);
    CARRY(device->locality.is_known, true);
    CARRY_NUMBER(device->locality.numa_node);
    CARRY_NUMBER(device->locality.pcie_lanes);
    CARRY_NUMBER(device->locality.pcie_lanes_max);
    CARRY(device->ports[0].has_counters, true);
    carry_counters(codec, &device->ports[0].counters);
    FOR_EACH_PORT (port, device)
        carry_port(codec, port);
}

static struct port *carry_end(struct codec *codec, struct port *end)
{
    unsigned number = carry(codec, end ? end->number : 0, FABRIC_PORTS_MAX);

    if (number == 0)
        return nullptr;

    uint64_t guid = carry_guid(codec, end ? end->device->guid : 0);
    struct device *device = end ? end->device : fabric_find(codec->fabric, guid);

    if (device && number <= device->port_count && (end || !device->ports[number].link))
        return &device->ports[number];
    codec->in.overrun = true;
    return nullptr;
}

static void carry_tally(struct codec *codec, struct tally *tally)
{
    CARRY_NUMBER(tally->count);
    CARRY_NUMBER(tally->since);
    CARRY_NUMBER(tally->holds_until);
}

static void carry_link(struct codec *codec, struct link *link)
{
    struct port *near = carry_end(codec, link ? link->ends[0] : nullptr);
    struct port *far = carry_end(codec, link ? link->ends[1] : nullptr);

    if (!near || near == far) {
        codec->in.overrun = true;
        return;
    }
    link = fabric_connect(codec->fabric, near, far);
    CARRY(link->state, LINK_STATES - 1);
    CARRY_NUMBER(link->rate.mbps);
    CARRY(link->rate.lanes, UINT8_MAX);
    CARRY(link->rate.is_named, true);
    carry_tally(codec, &link->errors);
    carry_tally(codec, &link->bounces);
    carry_tally(codec, &link->falls);
    carry_counters(codec, &link->rise);
    CARRY_NUMBER(link->rise_time);
    carry_text(codec, &link->change);
    CARRY_NUMBER(link->change_time);
    CARRY(link->verdict, VERDICTS - 1);
    carry_text(codec, &link->reason);
}

/* Each item of a list follows a 1, and a 0 ends it. */
static bool carry_more(struct codec *codec, bool is_more)
{
    return carry(codec, is_more, true) && !codec->in.overrun;
}

static bool has_link(const struct device *device)
{
    FOR_EACH_PORT (port, device) {
        if (port->link)
            return true;
    }
    return false;
}

int snapshot_save(struct fabric *fabric, const char *path, struct error *err)
{
    struct codec codec = {fabric, buffer_create(), {}};
    struct error cause;

    buffer_put(codec.out, MAGIC, strlen(MAGIC));
    buffer_put_u32(codec.out, SNAPSHOT_VERSION);
    buffer_put_u32(codec.out, fabric->time);
    carry_text(&codec, &fabric->partial);
    FOR_EACH_DEVICE (device, fabric) {
        if (has_link(device) && carry_more(&codec, true))
            carry_device(&codec, device);
    }
    carry_more(&codec, false);
    FOR_EACH_LINK (link, fabric) {
        carry_more(&codec, true);
        carry_link(&codec, link);
    }
    carry_more(&codec, false);

    int result = file_replace(path, codec.out->data, codec.out->length, &cause);

    buffer_release(codec.out);
    return result == 0 ? 0 : error_set(err, "cannot write %s: %s", path, cause.text);
}

static int load(struct codec *codec, const char *path, struct error *err)
{
    bool is_ours = memcmp(codec->in.next, MAGIC, MIN(codec->in.left, strlen(MAGIC))) == 0;

    reader_take(&codec->in, strlen(MAGIC));

    uint32_t version = reader_u32(&codec->in);

    errno = ENOTSUP;
    if (!is_ours)
        return error_set(err, "%s is not a snapshot; remove it, or name another file", path);
    if (version > SNAPSHOT_VERSION)
        return error_set(err, "%s has format %u, from a later release; upgrade, or remove it", path,
                         version);
    codec->fabric->time = reader_u32(&codec->in);
    carry_text(codec, &codec->fabric->partial);
    while (carry_more(codec, false))
        carry_device(codec, nullptr);
    while (carry_more(codec, false))
        carry_link(codec, nullptr);
    errno = EBADMSG;
    return reader_finished(&codec->in) ? 0 : error_set(err, "%s is damaged", path);
}

struct fabric *snapshot_load(const char *path, struct error *err)
{
    struct error cause;
    struct buffer *contents = file_read(path, SNAPSHOT_FILE_MAX, &cause);

    if (!contents) {
        error_set(err, "cannot read %s: %s", path, cause.text);
        return nullptr;
    }

    struct codec codec = {fabric_create(), nullptr, reader_of(contents->data, contents->length)};
    int result = load(&codec, path, err);

    /* free keeps errno. */
    buffer_release(contents);
    if (result < 0)
        fabric_destroy(codec.fabric);
    return result < 0 ? nullptr : codec.fabric;
}
