/*
 * What each collective takes from a rank and gives back. The inputs, side by side in rank order,
 * are called the pool. Pure arithmetic, shared by the agent and the client library.
 */
#ifndef RIGGING_PATTERN_H
#define RIGGING_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* The most data that one collective may move, summed over the ranks. */
enum {
    PATTERN_POOL_MAX = 1 << 30
};

enum pattern_kind {
    PATTERN_BARRIER,
    PATTERN_BCAST,
    PATTERN_GATHER,
    PATTERN_SCATTER,
    PATTERN_ALLGATHER,
    PATTERN_ALLTOALL,
    PATTERN_AGGREGATE, /* inputs of any length, joined in any order, to all; its size is 0 */

    /* Aggregates too. Each has its own kind, so that ranks of different protocols never meet. */
    PATTERN_PMI_FENCE,
    PATTERN_PMI_RING,
    PATTERN_PMIX_INIT,
    PATTERN_PMIX_FENCE,
    PATTERN_KINDS
};

/* Every rank must make the same call. Fields that a kind does not use are 0. */
struct pattern_call {
    enum pattern_kind kind;
    uint32_t root;
    uint32_t size; /* of one block, in bytes */
};

bool pattern_has_root(enum pattern_kind kind);

static inline bool pattern_is_aggregate(enum pattern_kind kind)
{
    return kind >= PATTERN_AGGREGATE;
}

/* Does every rank get the whole pool? */
bool pattern_shares_pool(enum pattern_kind kind);

/* Is the root a rank, and the pool within PATTERN_POOL_MAX? What follows needs a valid call. */
bool pattern_is_valid(const struct pattern_call *call, uint32_t ranks);

size_t pattern_pool_length(const struct pattern_call *call, uint32_t ranks);
size_t pattern_input_start(const struct pattern_call *call, uint32_t ranks, uint32_t rank);
size_t pattern_input_length(const struct pattern_call *call, uint32_t ranks, uint32_t rank);
size_t pattern_output_length(const struct pattern_call *call, uint32_t ranks, uint32_t rank);

/* Copy a rank's output from the pool. */
void pattern_extract(const struct pattern_call *call, uint32_t ranks, uint32_t rank,
                     const uint8_t *pool, uint8_t *output);

/* For messages: "barrier", "bcast (root 2, size 64)". */
struct pattern_label {
    char text[64];
};

struct pattern_label pattern_label(const struct pattern_call *call);

#endif
