/* A node's ranks on the wire, as runs: the first, the stride and the count. Most nodes need one. */
#ifndef RIGGING_RUNS_H
#define RIGGING_RUNS_H

#include "common/buffer.h"
#include "common/reader.h"

void runs_put(struct buffer *body, const uint32_t *ranks, uint32_t count);

/* Returns false unless the next runs hold exactly this many ranks. */
bool runs_read(struct reader *body, uint32_t *ranks, uint32_t count);

#endif
