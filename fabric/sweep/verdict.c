#include "fabric/sweep/verdict.h"

#include "common/text.h"
#include "fabric/cable/sensors.h"
#include "fabric/model/label.h"
#include "fabric/sweep/peers.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    CHANGE_SHOWN_S = 24 * 60 * 60
};

struct ruling {
    const struct config *config;
    uint32_t time;
    enum verdict verdict;
    char reason[FABRIC_TEXT_MAX];
};

[[gnu::format(printf, 3, 4)]]
static void find(struct ruling *ruling, enum verdict verdict, const char *format, ...)
{
    char finding[FABRIC_TEXT_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(finding, sizeof(finding), format, args);
    va_end(args);
    TEXT_APPEND(ruling->reason, "%s%s", ruling->reason[0] ? "; " : "", finding);
    ruling->verdict = MAX(ruling->verdict, verdict);
}

static bool tally_add(struct tally *tally, uint64_t events, uint32_t limit,
                      const struct ruling *ruling)
{
    uint32_t window_s = ruling->config->window_ms / 1000;

    if (ruling->time >= tally->holds_until && ruling->time - tally->since >= window_s)
        *tally = (struct tally){};
    if (events > 0 && tally->count == 0)
        tally->since = ruling->time;
    tally->count = (uint32_t)MIN(tally->count + events, UINT32_MAX);
    if (events > 0 && tally->count >= limit)
        tally->holds_until = ruling->time + window_s;
    return ruling->time < tally->holds_until;
}

static void judge_history(struct link *link, struct ruling *ruling)
{
    const struct config *config = ruling->config;
    const struct counters *rise = &link->fresh_rise;
    char text[FABRIC_TEXT_MAX] = "";
    uint64_t errors = 0;

    /* A link that is losing or regaining its signal counts errors that mean nothing. */
    for (enum counter i = 0; i < COUNTER_DOWNED && !link->has_bounced; i++)
        errors += rise->of[i];
    if (errors > 0 || rise->of[COUNTER_DOWNED] > 0) {
        link->rise = *rise;
        link->rise_time = ruling->time;
    }

    bool is_erring = tally_add(&link->errors, errors, config->error_limit, ruling);
    bool is_bouncing =
        tally_add(&link->bounces, rise->of[COUNTER_DOWNED], config->flap_limit, ruling);

    if (tally_add(&link->falls, link->has_fallen, config->flap_limit, ruling) || is_bouncing)
        find(ruling, VERDICT_DEGRADED, "flapping: it went down %u times",
             MAX(link->bounces.count, link->falls.count));
    if (is_erring && counters_describe_rise(&link->rise, COUNTER_DOWNED, text, sizeof(text)))
        find(ruling, VERDICT_DEGRADED, "errors rising: %s", text);
    else if (is_erring)
        find(ruling, VERDICT_DEGRADED, "errors rising: %u lately", link->errors.count);
}

static const struct rate *configured_rate(const struct link *link, const struct config *config)
{
    for (unsigned i = config->rate_count; i-- > 0;) {
        FOR_EACH_END (end, link) {
            if (label_matches(end->device, config->rates[i].pattern))
                return &config->rates[i].rate;
        }
    }
    return nullptr;
}

static void judge_rate(const struct link *link, struct peers *peers, struct ruling *ruling)
{
    const struct rate *configured = configured_rate(link, ruling->config);
    struct rate expected = configured ? *configured : peers_rate(peers, link);
    const char *shortfall = rate_shortfall(link->rate, expected);

    if (shortfall)
        find(ruling, VERDICT_DEGRADED, "%s is %s than %s %s", rate_format(link->rate).text,
             shortfall, configured ? "the configured" : "its peers'", rate_format(expected).text);
    else if (!link->rate.mbps)
        find(ruling, VERDICT_UNKNOWN, "its rate is unknown");
}

static void judge_end(const struct port *end, struct ruling *ruling)
{
    char text[FABRIC_TEXT_MAX] = "";

    if (end->image && !end->is_cable_stale && sensors_may_exist(end->image)) {
        const struct sensors sensors = sensors_decode(end->image);

        if (sensors_complain(&sensors, text, sizeof(text)))
            find(ruling, VERDICT_DEGRADED, "%s at %s", text, label_port(end).text);
    }
    if (!end->link->is_seen)
        return;
    if (end->cable == CABLE_FAILED)
        find(ruling, VERDICT_UNKNOWN, "the module at %s could not be read", label_port(end).text);
    if (!end->is_counted)
        find(ruling, VERDICT_UNKNOWN, "the counters of %s could not be read", label_port(end).text);
    for (enum counter i = 0; i <= COUNTER_DOWNED; i++) {
        if (end->counters.stuck >> i & 1)
            find(ruling, VERDICT_UNKNOWN, "%s is full at %s and needs a reset", counter_names[i],
                 label_port(end).text);
    }
}

/* A fault stands until it is seen to be gone; health does not. */
static void judge(struct link *link, struct peers *peers, const char *partial,
                  struct ruling *ruling)
{
    static const char *const faults[] = {
        [LINK_DISABLED] = "the port is disabled",
        [LINK_DOWN] = "no signal: the cable is out or broken, or an end is off",
        [LINK_INACTIVE] = "trained, but the subnet manager has not made it active"};

    if (link->state < LINK_SILENT && (link->is_seen || link->verdict == VERDICT_DOWN))
        find(ruling, VERDICT_DOWN, "%s", faults[link->state]);
    else if (!link->is_seen)
        find(ruling, VERDICT_UNKNOWN, "not reached%s%s", partial[0] ? ": " : "", partial);
    else if (link->state == LINK_SILENT)
        find(ruling, VERDICT_UNKNOWN, "up, but its far end does not answer");
    if (link->state == LINK_ACTIVE) {
        judge_rate(link, peers, ruling);
        FOR_EACH_END (end, link)
            judge_end(end, ruling);
    }
    judge_history(link, ruling);
    if (!ruling->reason[0])
        find(ruling, VERDICT_OK, "active at %s", rate_format(link->rate).text);
    if (link->change[0] && ruling->time - link->change_time < CHANGE_SHOWN_S)
        find(ruling, VERDICT_OK, "%s", link->change);
}

void verdict_pass(struct fabric *fabric, const struct config *config)
{
    struct peers *peers = peers_create(fabric);

    FOR_EACH_LINK (link, fabric) {
        struct ruling ruling = {config, fabric->time, VERDICT_OK, ""};

        judge(link, peers, fabric->partial, &ruling);
        link->is_news = link->change_time == fabric->time ||
                        ruling.verdict != (link->reason[0] ? link->verdict : VERDICT_OK);
        link->verdict = ruling.verdict;
        fabric_set_text(&link->reason, ruling.reason, sizeof(ruling.reason));
    }
    peers_destroy(peers);
}
