#include "fabric/model/counters.h"

#include "common/text.h"

#include <sys/param.h>

const char *const counter_names[COUNTERS] = {
    "symbol_error",
    "link_error_recovery",
    "port_rcv_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "link_downed",
    "port_rcv_remote_physical_errors",
    "port_xmit_discards",
};

void counters_find_stuck(struct counters *counters)
{
    static const uint32_t maxima[COUNTERS] = {0xffff, 0xff, 0xffff, 0xf, 0xf, 0xff, 0xffff, 0xffff};

    for (enum counter i = 0; i < COUNTERS; i++)
        counters->stuck |= (uint32_t)(counters->of[i] == maxima[i]) << i;
}

void counters_add_rise(struct counters *sum, const struct counters *before,
                       const struct counters *after)
{
    for (enum counter i = 0; i < COUNTERS; i++) {
        uint32_t rise = after->of[i] - (after->of[i] >= before->of[i] ? before->of[i] : 0);

        sum->of[i] += MIN(rise, UINT32_MAX - sum->of[i]);
    }
}

bool counters_describe_rise(const struct counters *rise, enum counter bound, char *out, size_t size)
{
    bool has_risen = false;

    for (enum counter i = 0; i < bound; i++) {
        if (rise->of[i] > 0)
            text_append(out, size, "%s%s +%u", has_risen ? ", " : "", counter_names[i],
                        rise->of[i]);
        has_risen |= rise->of[i] > 0;
    }
    return has_risen;
}
