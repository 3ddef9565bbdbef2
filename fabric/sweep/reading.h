/* Which modules to read, and which of their bytes. Transports only fetch them. */
#ifndef RIGGING_READING_H
#define RIGGING_READING_H

#include "fabric/sweep/survey.h"

struct reading {
    struct survey *survey;
    struct port *port;
    struct span span; /* what to fetch now */

    /* For the transport. */
    bool is_by_register;
    bool lacks_cable_info;
    unsigned tries;

    /* Private. */
    struct port *then;
    bool is_sensors_only;
    unsigned range;
    uint16_t range_done;
    struct image image;
};

enum fetch {
    FETCH_DONE,
    FETCH_ABSENT,      /* those bytes cannot be had, though others may */
    FETCH_UNSUPPORTED, /* none can */
    FETCH_ERROR,
    FETCH_SILENT
};

/* Read what the policy asks for on each active link. */
void reading_run(struct survey *survey);

/*
 * A transport's answer to fetch, at once or later: the first bytes of the span, if it is done.
 * This may call fetch again, and may free the reading.
 */
void reading_take(struct reading *reading, enum fetch outcome, const uint8_t *bytes, size_t length);

#endif
