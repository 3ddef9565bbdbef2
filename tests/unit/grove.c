#include "tests/unit/grove.h"

#include "common/must.h"

#include <stdio.h>

struct letter {
    STAILQ_ENTRY(letter) entry;
    int link; /* as the receiver knows it */
    enum message_type type;
    struct buffer *body;
};

uint32_t grove_random(struct grove *grove, uint32_t limit)
{
    return (uint32_t)rand_r(&grove->random) % limit;
}

static void post(void *arg, int link, enum message_type type, struct buffer *body)
{
    struct grove_node *from = arg;
    struct grove *grove = from->grove;
    const struct shape *shape = tree_shape(from->tree);
    uint32_t to =
        link == TREE_PARENT ? shape_parent(shape) : shape_first_child(shape) + (uint32_t)link;
    struct grove_node *receiver = &grove->nodes[to == SHAPE_ROOT ? shape->nodes : to];
    struct letter *letter = must_allocate(1, sizeof(*letter));

    *letter = (struct letter){.link = TREE_PARENT, .type = type, .body = buffer_share(body)};
    if (link == TREE_PARENT)
        letter->link = (int)(shape->position - shape_first_child(tree_shape(receiver->tree)));
    STAILQ_INSERT_TAIL(&receiver->inbox, letter, entry);
    grove->letters++;
}

static void on_failed(void *arg, const struct failure *failure)
{
    struct grove_node *root = arg;

    if (root->grove->failure.exit_code == 0)
        root->grove->failure = *failure;
    tree_end(root->tree);
}

static void on_ended(void *arg)
{
    ((struct grove_node *)arg)->ended = true;
}

void grove_stir(struct grove *grove)
{
    struct grove_node *node = &grove->nodes[grove_random(grove, grove->shape.nodes + 1)];

    while (!STAILQ_EMPTY(&node->inbox) && grove_random(grove, 8) > 0) {
        struct letter *letter = STAILQ_FIRST(&node->inbox);
        struct reader body = reader_of(letter->body->data, letter->body->length);

        STAILQ_REMOVE_HEAD(&node->inbox, entry);
        grove->letters--;
        tree_receive(node->tree, letter->link, letter->type, &body);
        buffer_release(letter->body);
        free(letter);
    }
}

void grove_settle(struct grove *grove)
{
    while (grove->letters > 0)
        grove_stir(grove);
}

static void announce(struct tree *tree, const uint32_t *node_of)
{
    const struct shape *shape = tree_shape(tree);
    uint32_t *ranks = must_allocate(shape->ranks, sizeof(*ranks));
    uint32_t count = 0;
    char name[16];

    for (uint32_t rank = 0; rank < shape->ranks; rank++) {
        if ((node_of ? node_of[rank] : rank % shape->nodes) == shape->position)
            ranks[count++] = rank;
    }
    snprintf(name, sizeof(name), "n%u", shape->position);
    tree_announce(tree, name, ranks, count);
    free(ranks);
}

struct grove *grove_create(const struct shape *shape, uint32_t seed)
{
    return grove_create_dealt(shape, seed, nullptr);
}

struct grove *grove_create_dealt(const struct shape *shape, uint32_t seed, const uint32_t *node_of)
{
    static const struct tree_ops ops = {post, on_failed, on_ended};
    struct grove *grove = must_allocate(1, sizeof(*grove));

    *grove = (struct grove){.shape = *shape, .random = seed};
    grove->nodes = must_allocate(shape->nodes + 1, sizeof(*grove->nodes));
    for (uint32_t i = 0; i <= shape->nodes; i++) {
        struct shape place = *shape;

        place.position = i < shape->nodes ? i : SHAPE_ROOT;
        grove->nodes[i].grove = grove;
        grove->nodes[i].tree = tree_create(&place, &ops, &grove->nodes[i]);
        STAILQ_INIT(&grove->nodes[i].inbox);
    }
    for (uint32_t i = 0; i < shape->nodes; i++)
        announce(grove->nodes[i].tree, node_of);
    return grove;
}

void grove_destroy(struct grove *grove)
{
    grove_settle(grove);
    for (uint32_t i = 0; i <= grove->shape.nodes; i++)
        tree_destroy(grove->nodes[i].tree);
    free(grove->nodes);
    free(grove);
}
