#include "mpi/coll/blocks.h"

#include "common/must.h"

#include <string.h>

struct block {
    uint32_t rank;
    uint32_t length;
    const uint8_t *bytes;
};

/* Outputs, sorted by where they go next. */
struct deal {
    struct tree *tree;
    const struct pattern_call *call;
    struct span *spans;
    struct buffer *local;
    struct buffer *children[SHAPE_FANOUT_MAX];
    uint32_t child_count;
};

uint8_t *blocks_add(struct buffer *blocks, uint32_t rank, size_t length)
{
    buffer_put_u32(blocks, rank);
    buffer_put_u32(blocks, (uint32_t)length);
    return buffer_extend(blocks, length);
}

static bool next_block(struct reader *blocks, struct block *block)
{
    if (blocks->left == 0)
        return false;
    block->rank = reader_u32(blocks);
    block->length = reader_u32(blocks);
    block->bytes = reader_take(blocks, block->length);
    return block->bytes != nullptr;
}

struct buffer *blocks_to_pool(struct reader *blocks, const struct pattern_call *call,
                              uint32_t ranks)
{
    struct buffer *pool = buffer_create();
    struct block block;
    size_t filled = 0;
    bool valid = true;

    buffer_extend(pool, pattern_pool_length(call, ranks));
    while (valid && next_block(blocks, &block)) {
        if (pattern_is_aggregate(call->kind))
            buffer_put(pool, block.bytes, block.length);
        else if (block.rank < ranks &&
                 block.length == pattern_input_length(call, ranks, block.rank))
            memcpy(pool->data + pattern_input_start(call, ranks, block.rank), block.bytes,
                   block.length);
        else
            valid = false;
        filled += block.length;
    }
    if (valid && reader_finished(blocks) && filled == pool->length)
        return pool;
    buffer_release(pool);
    return nullptr;
}

static struct buffer *share_pool(struct tree *tree, struct buffer *pool, struct span *spans)
{
    uint32_t local_count = tree_node(tree, TREE_SELF)->rank_count;

    tree_send_down(tree, MESSAGE_RESULT, pool);
    for (uint32_t local = 0; local < local_count; local++)
        spans[local] = (struct span){0, pool->length};
    return buffer_share(pool);
}

static void begin_deal(struct deal *deal, struct tree *tree, const struct pattern_call *call,
                       struct span *spans)
{
    deal->tree = tree;
    deal->call = call;
    deal->spans = memset(spans, 0, tree_node(tree, TREE_SELF)->rank_count * sizeof(*spans));
    deal->local = buffer_create();
    deal->child_count = shape_child_count(tree_shape(tree));
    for (uint32_t child = 0; child < deal->child_count; child++)
        deal->children[child] = buffer_create();
}

/* Make room for a rank's output. Returns nullptr if the rank is not in this subtree. */
static uint8_t *place_output(struct deal *deal, uint32_t rank, size_t length)
{
    struct roster *roster = tree_roster(deal->tree);
    const struct roster_seat *seat = roster_find(roster, rank);

    if (!seat)
        return nullptr;

    int via = roster_node(roster, seat->node)->via;

    if (via != TREE_SELF)
        return blocks_add(deal->children[via], rank, length);
    deal->spans[seat->local] = (struct span){deal->local->length, length};
    return buffer_extend(deal->local, length);
}

static struct buffer *end_deal(struct deal *deal, bool valid)
{
    const struct roster_node *self = tree_node(deal->tree, TREE_SELF);
    uint32_t ranks = tree_shape(deal->tree)->ranks;

    for (uint32_t local = 0; valid && local < self->rank_count; local++)
        valid = deal->spans[local].length ==
                pattern_output_length(deal->call, ranks, self->ranks[local]);
    for (uint32_t child = 0; child < deal->child_count; child++) {
        if (valid)
            tree_send(deal->tree, (int)child, MESSAGE_RESULT, deal->children[child]);
        buffer_release(deal->children[child]);
    }
    if (valid)
        return deal->local;
    buffer_release(deal->local);
    return nullptr;
}

struct buffer *blocks_deal_pool(struct tree *tree, const struct pattern_call *call,
                                struct buffer *pool, struct span *spans)
{
    uint32_t ranks = tree_shape(tree)->ranks;
    struct deal deal;

    if (pattern_shares_pool(call->kind))
        return share_pool(tree, pool, spans);
    begin_deal(&deal, tree, call, spans);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        size_t length = pattern_output_length(call, ranks, rank);

        if (length == 0)
            continue;

        uint8_t *output = place_output(&deal, rank, length);

        if (!output)
            return end_deal(&deal, false);
        pattern_extract(call, ranks, rank, pool->data, output);
    }
    return end_deal(&deal, true);
}

static struct buffer *share_result(struct tree *tree, const struct pattern_call *call,
                                   const struct reader *result, struct span *spans)
{
    if (!pattern_is_aggregate(call->kind) &&
        result->left != pattern_pool_length(call, tree_shape(tree)->ranks))
        return nullptr;

    struct buffer *pool = buffer_create();

    buffer_put(pool, result->next, result->left);

    struct buffer *local = share_pool(tree, pool, spans);

    buffer_release(pool);
    return local;
}

struct buffer *blocks_deal_result(struct tree *tree, const struct pattern_call *call,
                                  struct reader *result, struct span *spans)
{
    struct deal deal;
    struct block block;

    if (pattern_shares_pool(call->kind))
        return share_result(tree, call, result, spans);
    begin_deal(&deal, tree, call, spans);
    while (next_block(result, &block)) {
        uint8_t *output = place_output(&deal, block.rank, block.length);

        if (!output)
            return end_deal(&deal, false);
        memcpy(output, block.bytes, block.length);
    }
    return end_deal(&deal, reader_finished(result));
}
