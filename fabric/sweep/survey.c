#include "fabric/sweep/survey.h"

#include "common/clock.h"
#include "fabric/model/label.h"
#include "fabric/sweep/reading.h"
#include "fabric/transport/transport.h"

enum {
    TICK_US = 50000
};

bool survey_goes_on(struct survey *survey)
{
    uint64_t budget_us = survey->config->timeout_budget_ms * 1000ULL;

    if (!survey->cut && budget_us > 0 && survey->lost_us >= budget_us)
        survey->cut = "the budget for timeouts was spent";
    if (!survey->cut && survey->tick && clock_now_us() >= survey->next_tick_us) {
        survey->cut = survey->tick(survey);
        survey->next_tick_us = clock_now_us() + TICK_US;
    }
    return !survey->cut;
}

struct device *survey_meet(struct survey *survey, uint64_t guid, enum device_kind kind,
                           unsigned port_count)
{
    struct device *device = fabric_meet(survey->fabric, guid, kind, port_count);

    if (device) {
        survey->devices_met += !device->is_met;
        device->is_met = true;
    }
    return device;
}

void survey_measure(struct port *port, enum link_state state, struct rate rate)
{
    port->is_measured = true;
    port->state = state;
    port->rate = rate;
}

void survey_trace(struct survey *survey, struct port *near, struct port *far)
{
    struct link *link = fabric_connect(survey->fabric, near, far);

    FOR_EACH_END (end, link) {
        if (!end->is_traced && end->former && end->former != port_peer(end) && far)
            link_note_change(link, survey->time, "recabled: %s led to %s", label_port(end).text,
                             label_port(end->former).text);
        end->is_traced = true;
    }
}

static void settle(struct link *link)
{
    const struct port *worst = nullptr;

    FOR_EACH_END (end, link) {
        if (end->is_measured && (!worst || end->state < worst->state))
            worst = end;
    }
    /* A port that is up may lead elsewhere by now. */
    link->is_seen = worst && (worst->is_traced || worst->state != LINK_ACTIVE);
    if (!link->is_seen)
        return;

    bool was_up = link->state > LINK_DOWN;
    bool is_up = worst->state > LINK_DOWN;

    link->has_bounced |= was_up != is_up || (is_up && !rate_equals(link->rate, worst->rate)) ||
                         (link->state == LINK_ACTIVE && worst->state == LINK_INACTIVE);
    link->has_fallen = was_up && !is_up;
    link->state = worst->state;
    if (is_up)
        link->rate = worst->rate;
}

static void settle_links(struct survey *survey)
{
    FOR_EACH_DEVICE (device, survey->fabric) {
        FOR_EACH_PORT (port, device) {
            if (port->is_measured && port->state == LINK_SILENT && !port->link)
                fabric_connect(survey->fabric, port, nullptr);
        }
    }
    FOR_EACH_LINK (link, survey->fabric) {
        settle(link);
        FOR_EACH_END (end, link)
            end->is_cable_stale |= link->has_bounced;
    }
}

int survey_run(struct survey *survey, struct error *err)
{
    survey->time = survey->fabric->time = (uint32_t)time(nullptr);
    survey->stage = "discovering";
    if (!survey->transport)
        survey->transport = transport_choose(survey->config, err);
    if (!survey->transport)
        return -1;

    int result = survey->transport->explore(survey, err);

    if (result == 0) {
        settle_links(survey);
        survey->stage = "reading cables";
        reading_run(survey);
    }
    survey->transport->close(survey);
    fabric_set_text(&survey->fabric->partial, survey->cut ? survey->cut : "", FABRIC_TEXT_MAX);
    return result;
}
