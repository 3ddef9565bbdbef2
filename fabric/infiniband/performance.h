#ifndef RIGGING_PERFORMANCE_H
#define RIGGING_PERFORMANCE_H

#include "fabric/infiniband/mailer.h"

/* Read the error counters of every port that has a link, after discovery. None is ever reset. */
void performance_run(struct mailer *mailer);

#endif
