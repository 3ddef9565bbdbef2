#include "fabric/model/rate.h"

#include "common/array.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LANES_MAX = 16,
    GBPS_MAX = 100000
};

/* Only a vendor's query tells FDR10 from QDR, so they count as one. */
static const struct {
    const char *name;
    uint32_t lane_mbps;
} speeds[] = {
    {"SDR", RATE_SDR}, {"DDR", RATE_DDR}, {"QDR", RATE_QDR}, {"FDR10", RATE_QDR}, {"FDR", RATE_FDR},
    {"EDR", RATE_EDR}, {"HDR", RATE_HDR}, {"NDR", RATE_NDR}, {"XDR", RATE_XDR},
};

struct rate rate_of_infiniband(unsigned lanes, uint32_t lane_mbps)
{
    return (struct rate){lanes * lane_mbps, (uint8_t)lanes, true};
}

struct rate_text rate_format(struct rate rate)
{
    struct rate_text out = {"unknown rate"};

    for (size_t i = 0; i < ARRAY_LENGTH(speeds) && rate.is_named && rate.lanes; i++) {
        if (speeds[i].lane_mbps * rate.lanes == rate.mbps) {
            snprintf(out.text, sizeof(out.text), "%ux %s", rate.lanes, speeds[i].name);
            return out;
        }
    }
    if (rate.mbps && rate.lanes)
        snprintf(out.text, sizeof(out.text), "%ux %gG", rate.lanes, rate.mbps / 1e3 / rate.lanes);
    else if (rate.mbps)
        snprintf(out.text, sizeof(out.text), "%gG", rate.mbps / 1e3);
    return out;
}

/* What follows the word, or nullptr if the text does not begin with all of it. */
static const char *after_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return strncasecmp(text, word, length) == 0 && !isalnum((uint8_t)text[length]) ? text + length
                                                                                   : nullptr;
}

static const char *parse_gigabits(const char *text, unsigned lanes, struct rate *rate)
{
    static const char *const units[] = {"Gb/sec", "Gb/s", "Gbps", "GbE", "Gb", "G"};
    char *end = nullptr;
    double gbps = strtod(text, &end);
    const char *rest = nullptr;

    if (!isdigit((uint8_t)text[0]) || !(gbps > 0 && gbps <= GBPS_MAX))
        return nullptr;
    end += strspn(end, " \t");
    for (size_t i = 0; i < ARRAY_LENGTH(units) && !rest; i++)
        rest = after_word(end, units[i]);
    *rate = (struct rate){(uint32_t)(gbps * 1000) * (lanes ? lanes : 1), (uint8_t)lanes, false};
    return rest;
}

const char *rate_parse(const char *text, struct rate *rate)
{
    char *end = nullptr;
    unsigned long lanes = strtoul(text, &end, 10);

    end += strspn(end, " \t");
    if (tolower((uint8_t)*end) != 'x' || lanes == 0 || lanes > LANES_MAX)
        return parse_gigabits(text + strspn(text, " \t"), 0, rate);
    text = end + 1 + strspn(end + 1, " \t");
    for (size_t i = 0; i < ARRAY_LENGTH(speeds); i++) {
        *rate = rate_of_infiniband((unsigned)lanes, speeds[i].lane_mbps);
        if (after_word(text, speeds[i].name))
            return after_word(text, speeds[i].name);
    }
    return parse_gigabits(text, (unsigned)lanes, rate);
}

bool rate_equals(struct rate a, struct rate b)
{
    return a.mbps == b.mbps && a.lanes == b.lanes;
}

const char *rate_shortfall(struct rate rate, struct rate expected)
{
    if (!rate.mbps || rate.mbps >= expected.mbps)
        return nullptr;
    if (!rate.lanes || rate.lanes >= expected.lanes)
        return "slower";
    return rate.mbps / rate.lanes < expected.mbps / expected.lanes ? "narrower and slower"
                                                                   : "narrower";
}
