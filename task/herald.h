/* The warden's stream to the node's agent: orders in, and bulletins out. */
#ifndef RIGGING_HERALD_H
#define RIGGING_HERALD_H

#include "common/bulletin.h"

#include <event2/event.h>
#include <jansson.h>

struct herald_ops {
    void (*order)(void *arg, const struct order *order);
    void (*gone)(void *arg); /* the agent; from then on, bulletins go nowhere */
};

struct herald *herald_create(struct event_base *base, int agent, const struct herald_ops *ops,
                             void *arg);

/* Whatever is sent keeps its order. The last two take over the JSON. */
void herald_send(struct herald *herald, const struct bulletin *bulletin);
void herald_send_event(struct herald *herald, enum bulletin_kind kind, json_t *event);
void herald_send_row(struct herald *herald, struct bulletin bulletin, json_t *row);

bool herald_is_behind(const struct herald *herald);

#endif
