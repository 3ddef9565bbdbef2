/*
 * One look at a fabric. A transport measures ports, traces links and reads counters; the survey
 * works out what that means for each link, and has the cables read that need it.
 */
#ifndef RIGGING_SURVEY_H
#define RIGGING_SURVEY_H

#include "fabric/sweep/config.h"

struct survey {
    const struct config *config;
    struct fabric *fabric;
    bool wants_sensors; /* even if they are not due */

    /* Called about 20 times a second. Returns why to stop, or nullptr. May be nullptr itself. */
    const char *(*tick)(struct survey *survey);
    void *arg;

    /* Progress. */
    const char *stage;
    uint32_t devices_met;
    uint32_t cables_left;
    uint32_t identities;
    uint32_t sensor_sets;
    uint64_t requests;
    uint64_t timeouts;
    uint64_t lost_us; /* in waiting for requests that timed out */

    uint32_t time;
    const char *cut; /* why it stopped early, or nullptr */
    uint64_t next_tick_us;
    const struct transport *transport;
    void *session; /* the transport's */
};

/* Returns -1 if the transport cannot start; the links are then all unseen. */
int survey_run(struct survey *survey, struct error *err);

/* For transports. Once this is false, they return with what they have. */
bool survey_goes_on(struct survey *survey);

/* As fabric_meet, and marks it as met. */
struct device *survey_meet(struct survey *survey, uint64_t guid, enum device_kind kind,
                           unsigned port_count);

void survey_measure(struct port *port, enum link_state state, struct rate rate);

/* far is nullptr if the transport cannot see so far. */
void survey_trace(struct survey *survey, struct port *near, struct port *far);

#endif
