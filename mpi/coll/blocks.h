/*
 * A collective's data on the tree. On the way up it is a run of blocks, each a rank, a length and
 * that many bytes, which agents simply join. On the way down it is the pool, if every rank gets all
 * of it, or else blocks again, which each agent deals to its children and its own ranks.
 */
#ifndef RIGGING_BLOCKS_H
#define RIGGING_BLOCKS_H

#include "mpi/coll/pattern.h"
#include "mpi/tree/tree.h"

enum {
    BLOCKS_HEADER_LENGTH = 8
};

/* A local rank's part of a result. */
struct span {
    size_t start;
    size_t length;
};

/* Append a block's header, and return the room for its bytes. */
uint8_t *blocks_add(struct buffer *blocks, uint32_t rank, size_t length);

/* Lay all ranks' inputs out as the pool. Returns nullptr if they do not match the call. */
struct buffer *blocks_to_pool(struct reader *blocks, const struct pattern_call *call,
                              uint32_t ranks);

/*
 * Send each child its MESSAGE_RESULT, from the pool or from the parent's blocks. Returns the local
 * ranks' data, for the caller to release, and fills in a span for each; nullptr if the input is
 * bad.
 */
struct buffer *blocks_deal_pool(struct tree *tree, const struct pattern_call *call,
                                struct buffer *pool, struct span *spans);
struct buffer *blocks_deal_result(struct tree *tree, const struct pattern_call *call,
                                  struct reader *result, struct span *spans);

#endif
