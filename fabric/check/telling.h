/*
 * What a prolog tells slurmctld, once the job is on its way. A node calls only when its findings
 * have changed; apart from that, one node calls for the whole job.
 */
#ifndef RIGGING_TELLING_H
#define RIGGING_TELLING_H

#include "fabric/check/check.h"
#include "fabric/model/fabric.h"

/* fabric is nullptr if the check failed, and trouble then says why. */
void telling_run(const struct check_request *request, const struct fabric *fabric,
                 const char *trouble);

#endif
