/* How wide and fast a link is. */
#ifndef RIGGING_RATE_H
#define RIGGING_RATE_H

#include <stdint.h>

/* Nominal megabits a second on one lane of InfiniBand. */
enum {
    RATE_SDR = 2500,
    RATE_DDR = 5000,
    RATE_QDR = 10000,
    RATE_FDR = 14000,
    RATE_EDR = 25000,
    RATE_HDR = 50000,
    RATE_NDR = 100000,
    RATE_XDR = 200000
};

#define RATE_FORMS "4xHDR, 2x NDR or 100G"

struct rate {
    uint32_t mbps; /* of all lanes; 0 if unknown */
    uint8_t lanes; /* 0 if unknown */
    bool is_named; /* by InfiniBand's names */
};

struct rate_text {
    char text[24];
};

struct rate rate_of_infiniband(unsigned lanes, uint32_t lane_mbps);
struct rate_text rate_format(struct rate rate);

/* One of RATE_FORMS at the start of the text. Returns what follows it, or nullptr. */
const char *rate_parse(const char *text, struct rate *rate);

bool rate_equals(struct rate a, struct rate b);

/* "narrower", "slower" or both; nullptr if it is neither, or unknown. */
const char *rate_shortfall(struct rate rate, struct rate expected);

#endif
