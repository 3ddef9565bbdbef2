#include "mpi/coll/pattern.h"

#include <stdio.h>
#include <string.h>

enum who {
    NOBODY,
    ROOT,
    EVERYONE
};
enum amount {
    BLOCK,
    BLOCK_PER_RANK
};

struct flow {
    enum who who;
    enum amount amount;
};

static const struct {
    const char *name;
    struct flow in;
    struct flow out;
    bool shares_pool;
} patterns[PATTERN_KINDS] = {
    [PATTERN_BARRIER] = {"barrier", {NOBODY, BLOCK}, {NOBODY, BLOCK}, true},
    [PATTERN_BCAST] = {"bcast", {ROOT, BLOCK}, {EVERYONE, BLOCK}, true},
    [PATTERN_GATHER] = {"gather", {EVERYONE, BLOCK}, {ROOT, BLOCK_PER_RANK}, false},
    [PATTERN_SCATTER] = {"scatter", {ROOT, BLOCK_PER_RANK}, {EVERYONE, BLOCK}, false},
    [PATTERN_ALLGATHER] = {"allgather", {EVERYONE, BLOCK}, {EVERYONE, BLOCK_PER_RANK}, true},
    [PATTERN_ALLTOALL] = {"alltoall",
                          {EVERYONE, BLOCK_PER_RANK},
                          {EVERYONE, BLOCK_PER_RANK},
                          false},
    [PATTERN_AGGREGATE] = {"aggregate", .shares_pool = true},
    [PATTERN_PMI_FENCE] = {"a PMI fence", .shares_pool = true},
    [PATTERN_PMI_RING] = {"PMIX_Ring", .shares_pool = true},
    [PATTERN_PMIX_INIT] = {"PMIx_Init", .shares_pool = true},
    [PATTERN_PMIX_FENCE] = {"PMIx_Fence", .shares_pool = true},
};

bool pattern_has_root(enum pattern_kind kind)
{
    return patterns[kind].in.who == ROOT || patterns[kind].out.who == ROOT;
}

bool pattern_shares_pool(enum pattern_kind kind)
{
    return patterns[kind].shares_pool;
}

static uint64_t flow_length(struct flow flow, const struct pattern_call *call, uint32_t ranks,
                            uint32_t rank)
{
    if (flow.who == NOBODY || (flow.who == ROOT && rank != call->root))
        return 0;
    return (uint64_t)call->size * (flow.amount == BLOCK_PER_RANK ? ranks : 1);
}

static uint32_t sender_count(const struct pattern_call *call, uint32_t ranks)
{
    return patterns[call->kind].in.who == EVERYONE ? ranks : 1;
}

bool pattern_is_valid(const struct pattern_call *call, uint32_t ranks)
{
    return call->kind < PATTERN_KINDS && call->root < ranks &&
           flow_length(patterns[call->kind].in, call, ranks, call->root) <=
               PATTERN_POOL_MAX / sender_count(call, ranks);
}

size_t pattern_input_length(const struct pattern_call *call, uint32_t ranks, uint32_t rank)
{
    return flow_length(patterns[call->kind].in, call, ranks, rank);
}

size_t pattern_output_length(const struct pattern_call *call, uint32_t ranks, uint32_t rank)
{
    return flow_length(patterns[call->kind].out, call, ranks, rank);
}

size_t pattern_pool_length(const struct pattern_call *call, uint32_t ranks)
{
    return pattern_input_length(call, ranks, call->root) * sender_count(call, ranks);
}

size_t pattern_input_start(const struct pattern_call *call, uint32_t ranks, uint32_t rank)
{
    if (patterns[call->kind].in.who != EVERYONE)
        return 0;
    return rank * pattern_input_length(call, ranks, rank);
}

void pattern_extract(const struct pattern_call *call, uint32_t ranks, uint32_t rank,
                     const uint8_t *pool, uint8_t *output)
{
    size_t size = call->size;
    size_t length = pattern_output_length(call, ranks, rank);

    if (length == 0)
        return;
    if (call->kind == PATTERN_ALLTOALL) {
        for (size_t sender = 0; sender < ranks; sender++)
            memcpy(output + sender * size, pool + (sender * ranks + rank) * size, size);
    } else {
        memmove(output, pool + (call->kind == PATTERN_SCATTER ? rank * size : 0), length);
    }
}

struct pattern_label pattern_label(const struct pattern_call *call)
{
    struct pattern_label label;
    const char *name = patterns[call->kind].name;

    if (pattern_has_root(call->kind))
        snprintf(label.text, sizeof(label.text), "%s (root %u, size %u)", name, call->root,
                 call->size);
    else if (patterns[call->kind].in.who == EVERYONE)
        snprintf(label.text, sizeof(label.text), "%s (size %u)", name, call->size);
    else
        snprintf(label.text, sizeof(label.text), "%s", name);
    return label;
}
