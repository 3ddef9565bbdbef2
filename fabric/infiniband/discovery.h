#ifndef RIGGING_DISCOVERY_H
#define RIGGING_DISCOVERY_H

#include "fabric/infiniband/mailer.h"

/* Walk the fabric from the mailer's port. Returns -1 if not even that answers. */
int discovery_run(struct mailer *mailer, struct error *err);

#endif
