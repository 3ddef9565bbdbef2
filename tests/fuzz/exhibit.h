/* What follows a sweep, or the loading of a snapshot: notes, every view, and saving. */
#ifndef RIGGING_EXHIBIT_H
#define RIGGING_EXHIBIT_H

#include "fabric/model/fabric.h"
#include "fabric/sweep/config.h"

/* The defaults. */
const struct config *exhibit_config(void);

void exhibit_views(const struct fabric *fabric);

/* Save it, and return what loads from that, which must save to the same bytes. */
struct fabric *exhibit_reload(struct fabric *fabric);

#endif
