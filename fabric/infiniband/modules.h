#ifndef RIGGING_IB_MODULES_H
#define RIGGING_IB_MODULES_H

#include "fabric/sweep/reading.h"

struct mailer;

/* Fetch from the module of a port that discovery has reached, once the mailer runs. */
void modules_fetch(struct mailer *mailer, struct reading *reading);

/* Fetch from the module of one of this host's ports, at once. */
void modules_fetch_own(struct reading *reading, const char *device);

#endif
