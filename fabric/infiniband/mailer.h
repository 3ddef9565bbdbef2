/*
 * Many MADs in flight, but only one for each device: management packets have no flow control, and
 * a switch has one bus for all its modules. A query is worded only when its turn comes, so that
 * what has been learnt meanwhile can spare it.
 */
#ifndef RIGGING_MAILER_H
#define RIGGING_MAILER_H

#include "fabric/infiniband/request.h"
#include "fabric/sweep/survey.h"

struct mailer;

struct answer {
    uint16_t status;
    uint8_t *payload;
};

struct query_kind {
    /* Returns false if there is nothing to ask any more; hear is then not called. */
    bool (*word)(struct mailer *mailer, void *subject, struct request *request);
    /* answer is nullptr after silence, or if the survey was cut short. */
    void (*hear)(struct mailer *mailer, void *subject, const struct request *request,
                 const struct answer *answer);
    bool may_be_ignored; /* so give up on a device that answers none of its first few */
};

/* What is known of a device for the length of one survey. */
struct station {
    bool lacks_registers;
    bool has_registers;
    bool has_extended_speeds;
    bool has_further_speeds;
    unsigned local_ports_tried;

    /* The mailer's. */
    struct query *first;
    struct query *last;
    struct station *next_ready;
    bool is_engaged;
    bool is_continuing;
    bool has_answered;
    unsigned silences;

    struct station_port {
        struct port *via; /* the last hop's port on the way here; nullptr for our own */
        bool is_reached;
        uint8_t local;   /* the number that registers use; 0 if unknown */
        uint16_t module; /* plus 1 */
    } ports[];
};

/* device may be "" and port 0, for the first that is active. */
struct mailer *mailer_open(struct survey *survey, const char *device, unsigned port,
                           struct error *err);
void mailer_close(struct mailer *mailer);

struct survey *mailer_survey(const struct mailer *mailer);

/* Made on first use, and freed with the fabric. */
struct station *mailer_station(struct device *device);

/* The port that holds the address: a switch has one for all its ports. */
struct port *mailer_home(struct port *port);

/* Address a request to a port's device, or with is_through to whatever lies beyond the port. */
bool mailer_address(struct request *request, struct port *port, bool is_through);

/* Queue a query on a device, ahead of all others if it continues one. */
void mailer_post(struct mailer *mailer, struct device *device, const struct query_kind *kind,
                 void *subject, bool is_next);

/* Until no query is left. */
void mailer_run(struct mailer *mailer);

#endif
