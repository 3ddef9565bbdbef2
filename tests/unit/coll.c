/* The real tree and collectives, on seeded shapes and orders, held to a plain model. */
#include "mpi/coll/coll.h"
#include "common/must.h"
#include "tests/unit/grove.h"
#include "tests/unit/unit.h"

#include <string.h>

enum {
    NODES_MAX = 40,
    RANKS_MAX = 200,
    SIZE_MAX_TRIED = 9,
    SEEDS = 20
};

static struct event_base *base;
static struct grove *grove;
static struct coll *colls[NODES_MAX];
static struct pattern_call call;
static uint32_t answered;

static uint8_t byte_of(uint32_t rank, size_t index)
{
    return (uint8_t)((size_t)rank * 37 + index * 11 + index / 256);
}

static uint8_t expected_byte(uint32_t rank, size_t index)
{
    size_t own_block = (size_t)rank * call.size;
    uint32_t sender = (uint32_t)(index / call.size);

    switch (call.kind) {
    case PATTERN_BCAST:
        return byte_of(call.root, index);
    case PATTERN_SCATTER:
        return byte_of(call.root, own_block + index);
    case PATTERN_ALLTOALL:
        return byte_of(sender, own_block + index % call.size);
    default:
        return byte_of(sender, index % call.size);
    }
}

static size_t expected_length(uint32_t rank)
{
    if (call.kind == PATTERN_BCAST || call.kind == PATTERN_SCATTER)
        return call.size;
    return call.kind == PATTERN_GATHER && rank != call.root ? 0 : call.size * grove->shape.ranks;
}

static void on_complete(void *tree, enum pattern_kind kind, struct buffer *result,
                        const struct span *spans)
{
    ck_assert_int_eq(kind, call.kind);

    const struct roster_node *node = tree_node(tree, TREE_SELF);

    for (uint32_t local = 0; local < node->rank_count; local++, answered++) {
        bool right = spans[local].length == expected_length(node->ranks[local]);

        for (size_t i = 0; right && i < spans[local].length; i++)
            right = result->data[spans[local].start + i] == expected_byte(node->ranks[local], i);
        ck_assert_msg(right, "rank %u, %s", node->ranks[local], pattern_label(&call).text);
    }
}

static void plant(uint32_t nodes, uint32_t ranks, uint32_t fanout, uint32_t seed)
{
    static const struct coll_ops ops = {.complete = on_complete};

    base = event_base_new();
    grove = grove_create(&(struct shape){nodes, ranks, fanout, 0}, seed);
    for (uint32_t i = 0; i < nodes; i++) {
        struct tree *tree = grove->nodes[i].tree;

        colls[i] = coll_create(base, tree, tree_node(tree, TREE_SELF)->rank_count,
                               &(struct coll_timeout){0}, NULL);
        coll_serve(colls[i], 0, PATTERN_KINDS - 1, &ops, tree);
    }
}

static void fell(void)
{
    for (uint32_t i = 0; i < grove->shape.nodes; i++)
        coll_destroy(colls[i]);
    grove_destroy(grove);
    event_base_free(base);
}

static void enter(uint32_t rank, const struct pattern_call *own)
{
    uint8_t input[RANKS_MAX * SIZE_MAX_TRIED];
    size_t length = pattern_input_length(own, grove->shape.ranks, rank);

    for (size_t i = 0; i < length; i++)
        input[i] = byte_of(rank, i);
    coll_enter(colls[rank % grove->shape.nodes], rank / grove->shape.nodes, own, input, length);
    grove_stir(grove);
}

static void enter_all_but(uint32_t absent)
{
    uint32_t first = grove_random(grove, grove->shape.ranks);

    answered = 0;
    for (uint32_t i = 0; i < grove->shape.ranks; i++) {
        if ((first + i) % grove->shape.ranks != absent)
            enter((first + i) % grove->shape.ranks, &call);
    }
    grove_settle(grove);
}

START_TEST(every_collective_matches_the_model)
{
    uint32_t seed = (uint32_t)_i;
    uint32_t nodes = 1 + seed * 7 % NODES_MAX;

    plant(nodes, nodes + seed * 31 % (RANKS_MAX - NODES_MAX), 2 + seed % 4, seed);
    for (enum pattern_kind kind = 0; kind < PATTERN_AGGREGATE; kind++) {
        call = (struct pattern_call){
            kind, pattern_has_root(kind) ? grove_random(grove, grove->shape.ranks) : 0,
            kind == PATTERN_BARRIER ? 0 : grove_random(grove, SIZE_MAX_TRIED + 1)};
        enter_all_but(RANKS_MAX);
        ck_assert_uint_eq(answered, grove->shape.ranks);
    }
    ck_assert_uint_eq(grove->failure.exit_code, 0);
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
    call = (struct pattern_call){PATTERN_ALLGATHER, 0, 4};
    enter((uint32_t)_i, &(struct pattern_call){PATTERN_ALLGATHER, 0, 5});
    enter_all_but((uint32_t)_i);
    expect_failure("allgather (size 5)");
}

START_TEST(a_rank_that_left_fails_the_next_call)
{
    plant(9, 20, 2, (uint32_t)_i);
    call = (struct pattern_call){.kind = PATTERN_BARRIER};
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

    tcase_add_checked_fixture(tcase, NULL, fell);
    tcase_add_loop_test(tcase, every_collective_matches_the_model, 0, SEEDS);
    tcase_add_loop_test(tcase, one_odd_call_fails_everyone, 0, 9);
    tcase_add_loop_test(tcase, a_rank_that_left_fails_the_next_call, 0, 4);
    tcase_add_test(tcase, a_lost_link_names_the_ranks_behind_it);
    tcase_add_loop_test(tcase, a_cut_off_message_fails_the_step, MESSAGE_NODE, MESSAGE_LEFT + 1);
    return tcase;
}
