/* The real tree and collectives, on seeded shapes and orders, held to a plain model. */
#include "mpi/coll/coll.h"
#include "common/must.h"
#include "tests/unit/grove.h"
#include "tests/unit/unit.h"

#include <string.h>

enum {
    NODES_MAX = 40,
    RANKS_MAX = 120,
    BLOCK_MAX = 600,
    CALLS = 12,
    SEEDS = 60
};

static struct event_base *base;
static struct grove *grove;
static struct coll *colls[NODES_MAX];
static uint32_t seed;
static uint32_t node_of[RANKS_MAX];
static struct pattern_call script[CALLS]; /* what every rank calls */
static uint32_t completed[NODES_MAX];
static uint32_t answered;

static uint8_t byte_of(uint32_t turn, uint32_t rank, size_t index)
{
    if (pattern_is_aggregate(script[turn].kind))
        return (uint8_t)rank;
    return (uint8_t)(turn * 101 + (size_t)rank * 37 + index * 11 + index / 256);
}

static size_t aggregated_length(uint32_t turn, uint32_t rank)
{
    return (seed + turn + rank * 7) % 5;
}

static uint8_t expected_byte(uint32_t turn, uint32_t rank, size_t index)
{
    const struct pattern_call call = script[turn];
    size_t own_block = (size_t)rank * call.size;
    uint32_t sender = (uint32_t)(index / call.size);

    switch (call.kind) {
    case PATTERN_BCAST:
        return byte_of(turn, call.root, index);
    case PATTERN_SCATTER:
        return byte_of(turn, call.root, own_block + index);
    case PATTERN_ALLTOALL:
        return byte_of(turn, sender, own_block + index % call.size);
    default:
        return byte_of(turn, sender, index % call.size);
    }
}

static size_t expected_length(struct pattern_call call, uint32_t rank)
{
    if (call.kind == PATTERN_BCAST || call.kind == PATTERN_SCATTER)
        return call.size;
    return call.kind == PATTERN_GATHER && rank != call.root ? 0 : call.size * grove->shape.ranks;
}

/* Each rank's input, whole and once, in any order. */
static bool is_aggregate(uint32_t turn, struct reader output)
{
    size_t length = 0;

    for (uint32_t rank = 0; rank < grove->shape.ranks; rank++) {
        uint8_t input[UINT8_MAX];
        size_t own = aggregated_length(turn, rank);

        if (!memmem(output.next, output.left, memset(input, (int)rank, own), own))
            return false;
        length += own;
    }
    return output.left == length;
}

static bool is_right(uint32_t turn, uint32_t rank, struct reader output)
{
    if (pattern_is_aggregate(script[turn].kind))
        return is_aggregate(turn, output);

    bool right = output.left == expected_length(script[turn], rank);

    for (size_t i = 0; right && i < output.left; i++)
        right = output.next[i] == expected_byte(turn, rank, i);
    return right;
}

static void on_complete(void *tree, enum pattern_kind kind, struct buffer *result,
                        const struct span *spans)
{
    const struct roster_node *node = tree_node(tree, TREE_SELF);
    uint32_t turn = completed[tree_shape(tree)->position]++;

    for (uint32_t local = 0; local < node->rank_count; local++, answered++) {
        const struct reader output =
            reader_of(result->data + spans[local].start, spans[local].length);

        HOLD(seed, kind == script[turn].kind && is_right(turn, node->ranks[local], output),
             "rank %u, %s", node->ranks[local], pattern_label(&script[turn]).text);
    }
}

static void plant_as_dealt(const struct shape *shape)
{
    static const struct coll_ops ops = {.complete = on_complete};

    base = event_base_new();
    grove = grove_create_dealt(shape, seed, node_of);
    answered = 0;
    for (uint32_t i = 0; i < shape->nodes; i++) {
        struct tree *tree = grove->nodes[i].tree;

        completed[i] = 0;
        colls[i] = coll_create(base, tree, tree_node(tree, TREE_SELF)->rank_count,
                               &(struct coll_timeout){}, nullptr);
        coll_serve(colls[i], 0, PATTERN_KINDS - 1, &ops, tree);
    }
}

static void plant(uint32_t nodes, uint32_t ranks, uint32_t fanout, uint32_t own_seed)
{
    seed = own_seed;
    for (uint32_t rank = 0; rank < ranks; rank++)
        node_of[rank] = rank % nodes;
    plant_as_dealt(&(struct shape){nodes, ranks, fanout, 0});
}

/* Nodes get a rank each, and then more in runs. Half of the layouts are shuffled after that. */
static void plant_at_random(void)
{
    unsigned state = seed;
    uint32_t nodes = 1 + unit_random(&state, NODES_MAX);
    uint32_t ranks = nodes + unit_random(&state, RANKS_MAX - nodes + 1);

    for (uint32_t rank = 0; rank < ranks; rank++) {
        bool goes_on = rank >= nodes && unit_random(&state, 4) > 0;

        node_of[rank] = rank < nodes ? rank
                        : goes_on    ? node_of[rank - 1]
                                     : unit_random(&state, nodes);
    }
    for (uint32_t rank = 0; seed % 2 && rank < ranks; rank++) {
        uint32_t other = unit_random(&state, rank + 1);
        uint32_t node = node_of[other];

        node_of[other] = node_of[rank];
        node_of[rank] = node;
    }
    plant_as_dealt(&(struct shape){nodes, ranks, 2 + unit_random(&state, 7), 0});
}

static void fell(void)
{
    for (uint32_t i = 0; i < grove->shape.nodes; i++)
        coll_destroy(colls[i]);
    grove_destroy(grove);
    event_base_free(base);
}

static void enter(uint32_t rank, uint32_t turn, const struct pattern_call *call)
{
    static uint8_t input[RANKS_MAX * BLOCK_MAX];
    size_t length = pattern_is_aggregate(call->kind)
                        ? aggregated_length(turn, rank)
                        : pattern_input_length(call, grove->shape.ranks, rank);
    uint32_t local = 0;

    for (size_t i = 0; i < length; i++)
        input[i] = byte_of(turn, rank, i);
    for (uint32_t before = 0; before < rank; before++)
        local += node_of[before] == node_of[rank];
    coll_enter(colls[node_of[rank]], local, call, input, length);
    grove_stir(grove);
}

static void enter_all_but(uint32_t absent)
{
    uint32_t first = grove_random(grove, grove->shape.ranks);

    for (uint32_t i = 0; i < grove->shape.ranks; i++) {
        if ((first + i) % grove->shape.ranks != absent)
            enter((first + i) % grove->shape.ranks, 0, &script[0]);
    }
    grove_settle(grove);
}

static struct pattern_call random_call(void)
{
    struct pattern_call call = {.kind = grove_random(grove, PATTERN_PMI_FENCE + 1)};

    if (pattern_has_root(call.kind))
        call.root = grove_random(grove, grove->shape.ranks);
    if (call.kind != PATTERN_BARRIER && !pattern_is_aggregate(call.kind))
        call.size = grove_random(grove, grove_random(grove, 8) ? 10 : BLOCK_MAX + 1);
    return call;
}

/* Ranks run ahead of each other by any number of calls. */
START_TEST(every_collective_matches_the_model)
{
    uint32_t made[RANKS_MAX] = {};
    uint32_t entered[CALLS] = {};

    seed = (uint32_t)_i;
    plant_at_random();

    uint32_t ranks = grove->shape.ranks;

    for (uint32_t turn = 0; turn < CALLS; turn++)
        script[turn] = random_call();
    while (entered[CALLS - 1] < ranks) {
        uint32_t rank = grove_random(grove, ranks);
        uint32_t turn = made[rank];

        if (turn == CALLS)
            continue;
        HOLD(seed, answered <= turn * ranks, "call %u ended without rank %u", turn, rank);
        made[rank]++;
        entered[turn]++;
        enter(rank, turn, &script[turn]);
        if (grove_random(grove, 4) == 0)
            event_base_loop(base, EVLOOP_NONBLOCK);
    }
    for (uint32_t turn = 0; turn <= CALLS; turn++) {
        event_base_loop(base, EVLOOP_NONBLOCK);
        grove_settle(grove);
    }
    HOLD(seed, answered == CALLS * ranks && grove->failure.exit_code == 0, "%u answers of %u. %s",
         answered, CALLS * ranks, grove->failure.why.text);
}

static void expect_failure(const char *text)
{
    grove_settle(grove);
    ck_assert_uint_eq(answered, 0);
    ck_assert_msg(strstr(grove->failure.why.text, text), "%s", grove->failure.why.text);
    for (uint32_t i = 0; i < grove->shape.nodes; i++)
        ck_assert(grove->nodes[i].ended);
}

START_TEST(one_odd_call_fails_everyone)
{
    plant(9, 9, 2, (uint32_t)_i);
    script[0] = (struct pattern_call){PATTERN_ALLGATHER, 0, 4};
    enter((uint32_t)_i, 0, &(struct pattern_call){PATTERN_ALLGATHER, 0, 5});
    enter_all_but((uint32_t)_i);
    expect_failure("allgather (size 5)");
}

START_TEST(a_rank_that_left_fails_the_next_call)
{
    plant(9, 20, 2, (uint32_t)_i);
    script[0] = (struct pattern_call){.kind = PATTERN_BARRIER};
    coll_leave(colls[7], 1, true, "exited");
    grove_stir(grove);
    enter_all_but(16);
    expect_failure("rank 16 on n7 exited, but");
}

START_TEST(a_lost_link_names_the_ranks_behind_it)
{
    plant(5, 10, 2, 1);
    grove_settle(grove);
    tree_lost(grove->nodes[1].tree, 1, "reset");
    expect_failure("lost the agent of ranks 4,9 on n4 (reset)");
}

START_TEST(a_cut_off_message_fails_the_step)
{
    struct reader body = reader_of("\0\0\0", 3);

    plant(2, 2, 2, 1);
    tree_receive(grove->nodes[0].tree, 0, (uint32_t)_i, &body);
    expect_failure("malformed message");
}

TCase *coll_case(void)
{
    TCase *tcase = tcase_create("coll");

    tcase_add_checked_fixture(tcase, nullptr, fell);
    tcase_add_loop_test(tcase, every_collective_matches_the_model, 0, SEEDS);
    tcase_add_loop_test(tcase, one_odd_call_fails_everyone, 0, 9);
    tcase_add_loop_test(tcase, a_rank_that_left_fails_the_next_call, 0, 4);
    tcase_add_test(tcase, a_lost_link_names_the_ranks_behind_it);
    tcase_add_loop_test(tcase, a_cut_off_message_fails_the_step, MESSAGE_NODE, MESSAGE_LEFT + 1);
    return tcase;
}
