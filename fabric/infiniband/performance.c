/* A switch is asked first for the sum of its ports. While that stands still, so do they all. */
#include "fabric/infiniband/performance.h"

enum {
    CAN_SUM = 0x0100 /* AllPortSelect */
};

static struct counters counters_in(uint8_t *payload)
{
    static const enum MAD_FIELDS fields[COUNTERS] = {
        IB_PC_ERR_SYM_F,        IB_PC_LINK_RECOVERS_F, IB_PC_ERR_RCV_F,     IB_PC_ERR_LOCALINTEG_F,
        IB_PC_ERR_EXCESS_OVR_F, IB_PC_LINK_DOWNED_F,   IB_PC_ERR_PHYSRCV_F, IB_PC_XMT_DISCARDS_F};
    struct counters counters = {};

    for (enum counter i = 0; i < COUNTERS; i++)
        counters.of[i] = mad_get_field(payload, 0, fields[i]);
    counters_find_stuck(&counters);
    return counters;
}

static bool word_counting(struct mailer *, void *subject, struct request *request)
{
    struct port *port = subject;

    request->question = ASK_COUNTERS;
    request->subject = port->number ? port->number : REQUEST_ALL_PORTS;
    request->lid = mailer_home(port)->lid;
    return request->lid != 0;
}

static void hear_counting(struct mailer *, void *subject, const struct request *,
                          const struct answer *answer)
{
    struct port *port = subject;

    if (answer && answer->status == 0) {
        const struct counters counters = counters_in(answer->payload);

        port_count(port, &counters);
    }
    /* It keeps none. */
    port->is_counted |= answer && answer->status == IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
}

static const struct query_kind counting = {word_counting, hear_counting, false};

static void count_each_port(struct mailer *mailer, struct device *device)
{
    FOR_EACH_PORT (port, device) {
        if (port->link)
            mailer_post(mailer, device, &counting, port, false);
    }
}

static void hear_summing(struct mailer *mailer, void *subject, const struct request *,
                         const struct answer *answer)
{
    static const struct counters zeros;
    struct port *sum = subject;

    if (!answer)
        return;
    if (answer->status != 0) {
        count_each_port(mailer, sum->device);
        return;
    }

    const struct counters counters = counters_in(answer->payload);
    bool is_zero = memcmp(&counters, &zeros, sizeof(zeros)) == 0;
    bool is_still = sum->has_counters && (counters.stuck & ((2U << COUNTER_DOWNED) - 1)) == 0 &&
                    memcmp(&counters, &sum->counters, sizeof(counters)) == 0;

    port_count(sum, &counters);
    FOR_EACH_PORT (port, sum->device) {
        if (!port->link)
            port->has_counters = false;
        else if (is_zero || (is_still && port->has_counters))
            port_count(port, is_zero ? &zeros : &port->counters);
        else
            mailer_post(mailer, sum->device, &counting, port, false);
    }
}

static const struct query_kind summing = {word_counting, hear_summing, false};

static bool word_abilities(struct mailer *mailer, void *port, struct request *request)
{
    bool is_addressed = word_counting(mailer, port, request);

    request->question = ASK_COUNTER_ABILITIES;
    return is_addressed;
}

static void hear_abilities(struct mailer *mailer, void *subject, const struct request *,
                           const struct answer *answer)
{
    struct port *sum = subject;

    if (answer && answer->status == 0 &&
        mad_get_field(answer->payload, 0, IB_CPI_CAPMASK_F) & CAN_SUM)
        mailer_post(mailer, sum->device, &summing, sum, false);
    else if (answer)
        count_each_port(mailer, sum->device);
}

void performance_run(struct mailer *mailer)
{
    static const struct query_kind abilities = {word_abilities, hear_abilities, false};
    const struct fabric *fabric = mailer_survey(mailer)->fabric;

    FOR_EACH_DEVICE (device, fabric) {
        if (device->kind == DEVICE_SWITCH)
            mailer_post(mailer, device, device->ports->has_counters ? &summing : &abilities,
                        device->ports, false);
        FOR_EACH_PORT (port, device) {
            if (device->kind != DEVICE_SWITCH && port->is_measured && port->state == LINK_ACTIVE)
                mailer_post(mailer, device, &counting, port, false);
        }
    }
    mailer_run(mailer);
    /* A sum vouches only for ports that were read along with it. */
    FOR_EACH_DEVICE (device, fabric) {
        FOR_EACH_PORT (port, device)
            device->ports->has_counters &= !port->link || port->is_counted;
    }
}
