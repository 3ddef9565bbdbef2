/* One order to one step's root agent. See doorbell.h for how it is found, and desk.h for the rest.
 */
#ifndef RIGGING_CALL_H
#define RIGGING_CALL_H

#include "cli/site.h"
#include "cli/target.h"
#include "common/bulletin.h"

#include <event2/event.h>

enum call_end {
    CALL_ANSWERED,
    CALL_UNANSWERED, /* nobody listens, as when the step is not contained */
    CALL_BROKEN
};

struct call_ops {
    void (*text)(void *arg, const char *text); /* a row, or lines of events */
    void (*ended)(void *arg, const struct target_step *step, enum call_end end, const char *why);
};

/* What the calls of one command share. It must outlive them. */
struct call_plan {
    struct event_base *base;
    struct site site;
    struct order order;
    const struct call_ops *ops;
    void *arg;
};

/* The call frees itself when it has ended. */
void call_start(const struct call_plan *plan, const struct target_step *step);

#endif
