/* One sweep at a time for each snapshot. The kernel holds the locks, so kill -9 leaves none. */
#ifndef RIGGING_TURN_H
#define RIGGING_TURN_H

#include "common/error.h"

/* Wait for it, and with is_urgent ask its holder to hurry. Closing the result gives it up. */
int turn_take(const char *snapshot, bool is_urgent, struct error *err);

/* Is an urgent sweep waiting? */
bool turn_is_wanted(int turn);

#endif
