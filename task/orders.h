/* What srig asks of the node's ranks. See warden.h. */
#ifndef RIGGING_ORDERS_H
#define RIGGING_ORDERS_H

#include "task/warden.h"

/* Each live rank that it names replies, now or later. The root agent answers for the others. */
void orders_carry_out(struct warden *warden, const struct order *order);

#endif
