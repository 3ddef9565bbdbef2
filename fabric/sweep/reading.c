/*
 * A link's ends are dealt with in turn, the less busy device first, so that the second can profit
 * from the first: a fixed cable's identity and thresholds are copied, and only its sensors are read
 * at both ends. Flag bytes clear when they are read, which would hide events from other monitors,
 * so no range here includes one.
 */
#include "fabric/sweep/reading.h"

#include "common/array.h"
#include "common/must.h"
#include "fabric/cable/sensors.h"
#include "fabric/transport/transport.h"

enum {
    HEADER_LENGTH = 3, /* identifier, revision, and whether there are pages */
    SFF8636_FLAT = 0x04,
    CMIS_FLAT = 0x80
};

enum purpose {
    FOR_IDENTITY,
    FOR_THRESHOLDS,
    FOR_SENSORS
};

static const struct range {
    enum standard standard; /* none, for all */
    enum purpose purpose;
    uint16_t position;
    uint16_t length;
    uint8_t flat; /* the bit of byte 2 that says it is not there */
} ranges[] = {
    {STANDARD_NONE, FOR_IDENTITY, 0, HEADER_LENGTH, 0},
    {STANDARD_NONE, FOR_IDENTITY, 0, MODULE_IDENTITY_LENGTH, 0}, /* wherever it is */
    {STANDARD_SFF8472, FOR_THRESHOLDS, IMAGE_SFP_DIAGNOSTICS, 96, 0},
    {STANDARD_SFF8472, FOR_SENSORS, IMAGE_SFP_DIAGNOSTICS + 96, 10, 0},
    {STANDARD_SFF8636, FOR_THRESHOLDS, IMAGE_AT(3, 128), 72, SFF8636_FLAT},
    {STANDARD_SFF8636, FOR_SENSORS, 22, 36, 0},
    {STANDARD_CMIS, FOR_THRESHOLDS, IMAGE_AT(1, 159), 2, CMIS_FLAT},
    {STANDARD_CMIS, FOR_THRESHOLDS, IMAGE_AT(2, 128), 72, CMIS_FLAT},
    {STANDARD_CMIS, FOR_SENSORS, 14, 4, 0},
    {STANDARD_CMIS, FOR_SENSORS, IMAGE_AT(IMAGE_LANE_PAGE, 154), 48, CMIS_FLAT},
};

static void consider(struct survey *survey, struct port *port, struct port *then);

static bool is_wanted(const struct reading *reading, const struct range *range)
{
    const struct image *image = &reading->image;

    if (reading->range_done >= range->length ||
        (reading->is_sensors_only && range->purpose != FOR_SENSORS))
        return false;
    return range->purpose == FOR_IDENTITY ||
           (module_is_known(image) && image_standard(image) == range->standard &&
            sensors_may_exist(image) && !(image->bytes[2] & range->flat));
}

static void note_replacement(struct survey *survey, struct port *port, const struct image *image)
{
    const struct image *before = port_image(port);
    struct link *link = port->link;

    if (!before || link->change_time == survey->time)
        return;

    const struct module_label label = module_label(before);

    if (strcmp(label.text, module_label(image).text) == 0)
        return;
    link_note_change(link, survey->time, "cable swapped: it was %s", label.text);
    /* Its faults went with it. */
    link->errors = link->bounces = link->falls = (struct tally){};
}

static void keep(struct port *port, const struct image *image, enum cable_status status)
{
    if (image && !port->image)
        port->image = must_allocate(1, sizeof(*port->image));
    if (image) {
        *port->image = *image;
    } else {
        free(port->image);
        port->image = nullptr;
    }
    port->cable = status;
    port->is_cable_stale = false;
}

/* NOLINTBEGIN(misc-no-recursion): a link's two ends have a few dozen spans at most. */
static void finish(struct reading *reading, enum fetch outcome)
{
    struct survey *survey = reading->survey;
    struct port *port = reading->port;
    struct port *then = reading->then;

    if (outcome == FETCH_DONE && module_is_known(&reading->image)) {
        if (reading->is_sensors_only) {
            survey->sensor_sets++;
        } else {
            survey->identities++;
            note_replacement(survey, port, &reading->image);
        }
        keep(port, &reading->image, CABLE_READ);
    } else if (outcome == FETCH_SILENT) {
        port->cable = CABLE_MUTE;
    } else if (outcome != FETCH_ERROR && !(reading->is_sensors_only && port->image)) {
        keep(port, nullptr, CABLE_UNSUPPORTED);
    }
    survey->cables_left--;
    free(reading);
    if (then)
        consider(survey, then, nullptr);
}

static void advance(struct reading *reading)
{
    struct survey *survey = reading->survey;

    for (; reading->range < ARRAY_LENGTH(ranges); reading->range++, reading->range_done = 0) {
        const struct range *range = &ranges[reading->range];
        uint16_t position = range->position;

        if (!is_wanted(reading, range))
            continue;
        if (range->length == MODULE_IDENTITY_LENGTH && range->purpose == FOR_IDENTITY)
            position = module_identity_position(image_standard(&reading->image));
        reading->span = image_span(&reading->image, position + reading->range_done,
                                   range->length - reading->range_done);
        if (range->purpose == FOR_SENSORS)
            image_forget(&reading->image, reading->span.position, reading->span.length);
        if (survey_goes_on(survey))
            survey->transport->fetch(reading);
        else
            finish(reading, FETCH_ERROR);
        return;
    }
    finish(reading, FETCH_DONE);
}

void reading_take(struct reading *reading, enum fetch outcome, const uint8_t *bytes, size_t length)
{
    reading->port->device->has_answered_cables |= outcome != FETCH_SILENT;
    if (outcome != FETCH_DONE && outcome != FETCH_ABSENT) {
        finish(reading, outcome);
        return;
    }
    if (outcome == FETCH_DONE)
        image_store(&reading->image, reading->span.position, bytes, length);
    reading->range_done =
        outcome == FETCH_DONE ? (uint16_t)(reading->range_done + length) : UINT16_MAX;
    advance(reading);
}

/* With an image, only its sensors are read. */
static void start(struct survey *survey, struct port *port, const struct image *image,
                  struct port *then)
{
    struct reading *reading = must_allocate(1, sizeof(*reading));

    *reading = (struct reading){survey, port, .then = then, .is_sensors_only = image};
    if (image)
        reading->image = *image;
    port->cable = CABLE_FAILED;
    port->cable_time = survey->time;
    port->device->cable_load++;
    survey->cables_left++;
    advance(reading);
}

static bool is_fresh(const struct port *port)
{
    return port && port->image && !port->is_cable_stale;
}

static void consider(struct survey *survey, struct port *port, struct port *then)
{
    const struct port *peer = port_peer(port);
    bool is_due = survey->wants_sensors || port->cable == CABLE_FAILED ||
                  survey->time - port->cable_time >= survey->config->sensor_interval_ms / 1000;
    bool is_new = port->cable == CABLE_UNREAD || port->is_cable_stale;
    const struct image *known = is_fresh(port) ? port->image : nullptr;
    bool is_needed = is_new || (is_due && port->cable != CABLE_UNSUPPORTED);

    if (!known && survey->config->policy == POLICY_LINK && is_fresh(peer) &&
        module_is_fixed(peer->image)) {
        if (is_new || !sensors_may_exist(peer->image))
            keep(port, nullptr, CABLE_UNREAD);
        if (sensors_may_exist(peer->image))
            known = peer->image;
        else
            is_needed = false;
    }
    if (is_needed && (!known || sensors_may_exist(known)))
        start(survey, port, known, then);
    else if (then)
        consider(survey, then, nullptr);
}
/* NOLINTEND(misc-no-recursion) */

/* Silence means "not supported" only from a device that has never answered. */
static void judge_silence(struct device *device)
{
    bool has_answered = device->has_answered_cables;

    FOR_EACH_PORT (port, device)
        has_answered |= port->image != nullptr;
    FOR_EACH_PORT (port, device) {
        if (port->cable == CABLE_MUTE && has_answered)
            port->cable = CABLE_FAILED;
        else if (port->cable == CABLE_MUTE)
            port->is_cable_stale = false;
    }
}

void reading_run(struct survey *survey)
{
    FOR_EACH_LINK (link, survey->fabric) {
        struct port *const *ends = link->ends;

        if (survey->config->policy == POLICY_NONE) {
            FOR_EACH_END (end, link)
                keep(end, nullptr, CABLE_UNREAD);
        } else if (link->is_seen && link->state == LINK_ACTIVE) {
            bool first =
                ends[1] && !is_fresh(ends[0]) &&
                (is_fresh(ends[1]) || ends[1]->device->cable_load < ends[0]->device->cable_load);

            consider(survey, ends[first], ends[!first]);
        }
    }
    survey->transport->await(survey);
    FOR_EACH_DEVICE (device, survey->fabric)
        judge_silence(device);
}
