/*
 * A walk by directed route, which needs no subnet manager. libibnetdisc asks about each link from
 * both ends and cannot be cut short; here a link is measured and traced once, from the end that is
 * reached first.
 */
#include "fabric/infiniband/discovery.h"

#include "common/array.h"

enum {
    STATE_DOWN = 1,
    STATE_ACTIVE = 4,
    PHYSICAL_DISABLED = 3,
    HAS_EXTENDED_SPEEDS = 0x4000,
    HAS_SECOND_MASK = 0x8000,
    HAS_FURTHER_SPEEDS = 0x0800,
    FURTHER_SPEED_BYTE = 56 /* LinkSpeedExtActive2, which libibmad names only from release 50 */
};

static const struct query_kind tracing;
static const struct query_kind measuring;

/* The choice that a field's one bit stands for; 0 if it has none or several. */
static uint32_t pick(const uint32_t *choices, size_t count, uint32_t field)
{
    for (size_t i = 0; i < count; i++) {
        if (field == 1U << i)
            return choices[i];
    }
    return 0;
}

static struct rate rate_in(uint8_t *info, const struct station *station)
{
    static const uint32_t widths[] = {1, 4, 8, 12, 2};
    static const uint32_t speeds[] = {RATE_SDR, RATE_DDR, RATE_QDR};
    static const uint32_t extended_speeds[] = {RATE_FDR, RATE_EDR, RATE_HDR, RATE_NDR};
    uint32_t extended = mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
    uint32_t further = info[FURTHER_SPEED_BYTE] >> 5 & 3;
    uint32_t lane_mbps =
        pick(speeds, ARRAY_LENGTH(speeds), mad_get_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F));

    if (station->has_further_speeds && further)
        lane_mbps = further == 1 ? RATE_XDR : 0;
    else if (station->has_extended_speeds && extended)
        lane_mbps = pick(extended_speeds, ARRAY_LENGTH(extended_speeds), extended);
    return rate_of_infiniband(
        pick(widths, ARRAY_LENGTH(widths), mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F)),
        lane_mbps);
}

static enum link_state state_in(uint8_t *info)
{
    uint32_t state = mad_get_field(info, 0, IB_PORT_STATE_F);

    if (state > STATE_DOWN)
        return state >= STATE_ACTIVE ? LINK_ACTIVE : LINK_INACTIVE;
    return mad_get_field(info, 0, IB_PORT_PHYS_STATE_F) == PHYSICAL_DISABLED ? LINK_DISABLED
                                                                             : LINK_DOWN;
}

static bool word_measuring(struct mailer *, void *subject, struct request *request)
{
    struct port *port = subject;

    request->question = ASK_PORT;
    request->subject = port->number;
    return (port == mailer_home(port) || !port->is_traced) && mailer_address(request, port, false);
}

static void hear_measuring(struct mailer *mailer, void *subject, const struct request *,
                           const struct answer *answer)
{
    struct port *port = subject;
    struct device *device = port->device;
    struct station *station = mailer_station(device);

    if (!answer || answer->status != 0)
        return;
    if (port == mailer_home(port)) {
        uint32_t mask = mad_get_field(answer->payload, 0, IB_PORT_CAPMASK_F);

        port->lid = mad_get_field(answer->payload, 0, IB_PORT_LID_F);
        station->has_extended_speeds = mask & HAS_EXTENDED_SPEEDS;
        station->has_further_speeds =
            mask & HAS_SECOND_MASK &&
            mad_get_field(answer->payload, 0, IB_PORT_CAPMASK2_F) & HAS_FURTHER_SPEEDS;
    }
    if (port->number == 0) {
        FOR_EACH_PORT (each, device)
            mailer_post(mailer, device, &measuring, each, false);
        return;
    }
    survey_measure(port, state_in(answer->payload), rate_in(answer->payload, station));
    if (port->state > LINK_DOWN)
        mailer_post(mailer, device, &tracing, port, true);
}

static const struct query_kind measuring = {word_measuring, hear_measuring, false};

static bool word_naming(struct mailer *, void *port, struct request *request)
{
    request->question = ASK_DESCRIPTION;
    return mailer_address(request, port, false);
}

static void hear_naming(struct mailer *, void *subject, const struct request *,
                        const struct answer *answer)
{
    struct port *port = subject;

    if (answer && answer->status == 0)
        fabric_set_text(&port->device->description, (const char *)answer->payload,
                        IB_SMP_DATA_SIZE);
}

static const struct query_kind naming = {word_naming, hear_naming, false};

/* Returns the port by which NodeInfo's request came in, or nullptr if the answer makes no sense. */
static struct port *meet(struct mailer *mailer, const struct answer *answer, struct port *via)
{
    if (!answer || answer->status != 0)
        return nullptr;

    uint32_t type = mad_get_field(answer->payload, 0, IB_NODE_TYPE_F);
    uint32_t count = mad_get_field(answer->payload, 0, IB_NODE_NPORTS_F);
    uint32_t number = mad_get_field(answer->payload, 0, IB_NODE_LOCAL_PORT_F);
    enum device_kind kind = type == IB_NODE_SWITCH   ? DEVICE_SWITCH
                            : type == IB_NODE_ROUTER ? DEVICE_ROUTER
                                                     : DEVICE_ADAPTER;

    if (number > count || (number == 0 && (via || kind != DEVICE_SWITCH)))
        return nullptr;

    struct device *device = survey_meet(
        mailer_survey(mailer), mad_get_field64(answer->payload, 0, IB_NODE_GUID_F), kind, count);

    if (!device)
        return nullptr;

    bool is_new = !device->station;
    struct port *home = mailer_home(&device->ports[number]);
    struct station_port *place = &mailer_station(device)->ports[home->number];

    if (!place->is_reached) {
        *place = (struct station_port){.via = via, .is_reached = true};
        mailer_post(mailer, device, &measuring, home, false);
    }
    if (is_new)
        mailer_post(mailer, device, &naming, home, false);
    return &device->ports[number];
}

static bool word_tracing(struct mailer *, void *subject, struct request *request)
{
    struct port *port = subject;

    request->question = ASK_NODE;
    return !port->is_traced && mailer_address(request, port, true);
}

static void hear_tracing(struct mailer *mailer, void *subject, const struct request *,
                         const struct answer *answer)
{
    struct survey *survey = mailer_survey(mailer);
    struct port *near = subject;
    struct port *far = meet(mailer, answer, near);

    if (near->is_traced || (survey->cut && !far))
        return;
    /* A far end that is taken means that two devices have one GUID. */
    if (far && far != near && !far->is_traced)
        survey_trace(survey, near, far);
    else
        near->state = LINK_SILENT;
}

static const struct query_kind tracing = {word_tracing, hear_tracing, false};

static bool word_start(struct mailer *, void *, struct request *request)
{
    request->question = ASK_NODE;
    return true;
}

static void hear_start(struct mailer *mailer, void *, const struct request *,
                       const struct answer *answer)
{
    meet(mailer, answer, nullptr);
}

int discovery_run(struct mailer *mailer, struct error *err)
{
    static const struct query_kind start = {word_start, hear_start, false};
    const struct survey *survey = mailer_survey(mailer);
    struct device unknown = {};

    mailer_post(mailer, &unknown, &start, nullptr, false);
    mailer_run(mailer);
    free(unknown.station);
    if (survey->devices_met == 0 && !survey->cut)
        return error_set(err, "this host's adapter does not answer; if the fabric has an M_Key, "
                              "give it with m-key-file=");
    return 0;
}
