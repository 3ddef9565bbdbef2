#include "mpi/tree/tree.h"

#include "common/must.h"
#include "mpi/tree/runs.h"

#include <stdarg.h>
#include <stdio.h>

struct subscription {
    tree_handler *handler;
    void *arg;
    struct buffer *published;
};

struct tree {
    struct shape shape;
    const struct tree_ops *ops;
    void *arg;
    struct roster *roster;
    bool announced;
    uint32_t self; /* this node's index in the roster */
    struct subscription types[MESSAGE_TYPES];
    bool reported[FAILURE_KINDS];
    bool ending;
};

const struct shape *tree_shape(const struct tree *tree)
{
    return &tree->shape;
}

struct roster *tree_roster(const struct tree *tree)
{
    return tree->roster;
}

bool tree_is_ending(const struct tree *tree)
{
    return tree->ending;
}

void tree_subscribe(struct tree *tree, enum message_type type, tree_handler *handler, void *arg)
{
    tree->types[type].handler = handler;
    tree->types[type].arg = arg;
}

void tree_send(struct tree *tree, int link, enum message_type type, struct buffer *body)
{
    if (link != TREE_PARENT || tree->shape.position != SHAPE_ROOT)
        tree->ops->send(tree->arg, link, type, body);
}

void tree_send_down(struct tree *tree, enum message_type type, struct buffer *body)
{
    int children = (int)shape_child_count(&tree->shape);

    for (int child = 0; child < children; child++)
        tree_send(tree, child, type, body);
}

void tree_publish(struct tree *tree, enum message_type type, struct buffer *body)
{
    buffer_release(tree->types[type].published);
    tree->types[type].published = buffer_share(body);
    tree_send_down(tree, type, body);
}

void tree_attached(struct tree *tree, int child)
{
    for (enum message_type type = 0; type < MESSAGE_TYPES; type++) {
        if (tree->types[type].published)
            tree_send(tree, child, type, tree->types[type].published);
    }
}

static void add_node(struct tree *tree, const struct roster_node *node)
{
    struct buffer *body = buffer_create();

    roster_add(tree->roster, node);
    buffer_put_string(body, node->name);
    buffer_put_u32(body, node->hops);
    buffer_put_u32(body, node->rank_count);
    runs_put(body, node->ranks, node->rank_count);
    tree_send(tree, TREE_PARENT, MESSAGE_NODE, body);
    buffer_release(body);
}

void tree_announce(struct tree *tree, const char *name, const uint32_t *ranks, uint32_t count)
{
    tree->announced = true;
    tree->self = roster_node_count(tree->roster);
    add_node(tree, &(struct roster_node){name, TREE_SELF, 0, count, ranks});
}

const struct roster_node *tree_node(const struct tree *tree, int link)
{
    if (link == TREE_SELF)
        return tree->announced ? roster_node(tree->roster, tree->self) : nullptr;
    for (uint32_t i = 0; i < roster_node_count(tree->roster); i++) {
        const struct roster_node *node = roster_node(tree->roster, i);

        if (node->via == link && node->hops == 1)
            return node;
    }
    return nullptr;
}

static bool on_node(void *arg, int link, struct reader *body)
{
    struct tree *tree = arg;
    const char *name = reader_string(body);
    uint32_t hops = reader_u32(body);
    uint32_t count = reader_u32(body);

    if (link == TREE_PARENT || count == 0 ||
        count > tree->shape.ranks - roster_rank_count(tree->roster))
        return false;

    uint32_t *ranks = must_allocate(count, sizeof(*ranks));
    bool valid = runs_read(body, ranks, count) && reader_finished(body);

    for (uint32_t i = 0; valid && i < count; i++)
        valid = ranks[i] < tree->shape.ranks;
    if (valid)
        add_node(tree, &(struct roster_node){name, link, hops + 1, count, ranks});
    free(ranks);
    return valid;
}

void tree_fail(struct tree *tree, enum failure_kind kind, uint8_t exit_code, const char *format,
               ...)
{
    struct failure failure = {.kind = kind, .exit_code = exit_code ? exit_code : 1};
    va_list args;

    /* The root wants only the first of each kind, however many ranks fall over. */
    if (tree->reported[kind])
        return;
    tree->reported[kind] = true;
    va_start(args, format);
    vsnprintf(failure.why.text, sizeof(failure.why.text), format, args);
    va_end(args);
    if (tree->shape.position == SHAPE_ROOT) {
        tree->ops->failed(tree->arg, &failure);
        return;
    }

    struct buffer *body = buffer_create();

    buffer_put_u32(body, kind);
    buffer_put_u32(body, failure.exit_code);
    buffer_put_string(body, failure.why.text);
    tree_send(tree, TREE_PARENT, MESSAGE_FAILURE, body);
    buffer_release(body);
}

static bool on_failure(void *arg, int link, struct reader *body)
{
    uint32_t kind = reader_u32(body);
    uint32_t exit_code = reader_u32(body);
    const char *text = reader_string(body);

    if (link == TREE_PARENT || !reader_finished(body) || kind >= FAILURE_KINDS)
        return false;
    tree_fail(arg, kind, (uint8_t)exit_code, "%s", text);
    return true;
}

void tree_end(struct tree *tree)
{
    if (tree->ending)
        return;
    tree->ending = true;
    tree_publish(tree, MESSAGE_END, buffer_empty());
    tree->ops->ended(tree->arg);
}

static bool on_end(void *arg, int link, struct reader *body)
{
    if (link != TREE_PARENT || !reader_finished(body))
        return false;
    tree_end(arg);
    return true;
}

void tree_lost(struct tree *tree, int link, const char *why)
{
    /* The side that still reaches srun does the reporting. */
    if (link == TREE_PARENT) {
        tree_end(tree);
        return;
    }

    const struct roster_node *node = tree_node(tree, link);

    tree_fail(tree, FAILURE_LOST, 1,
              "lost the agent of %s (%s): it was killed, perhaps as the step ran out of memory, or "
              "its node is down or cut off. Check both, then run the step again",
              node ? roster_label_ranks(node->name, node->ranks, node->rank_count).text
                   : "a node that was still starting",
              why);
}

void tree_parted(struct tree *tree, int child)
{
    const struct subscription *subscription = &tree->types[MESSAGE_GOODBYE];

    if (subscription->handler)
        subscription->handler(subscription->arg, child, &(struct reader){});
}

static void pass_through(struct tree *tree, int link, enum message_type type,
                         const struct reader *body)
{
    struct buffer *copy = buffer_create();

    buffer_put(copy, body->next, body->left);
    if (link == TREE_PARENT)
        tree_send_down(tree, type, copy);
    else
        tree_send(tree, TREE_PARENT, type, copy);
    buffer_release(copy);
}

void tree_receive(struct tree *tree, int link, uint32_t type, struct reader *body)
{
    if (type >= MESSAGE_NODE && type < MESSAGE_TYPES) {
        const struct subscription *subscription = &tree->types[type];

        if (!subscription->handler) {
            pass_through(tree, link, type, body);
            return;
        }
        if (subscription->handler(subscription->arg, link, body))
            return;
    }

    const struct roster_node *self = tree_node(tree, TREE_SELF);

    tree_fail(tree, FAILURE_CAUSE, 1,
              "the agent on %s got a malformed message (type %u) from another agent. "
              "Check that all nodes run the same slurm-rigging",
              self ? self->name : "srun's host", type);
}

struct tree *tree_create(const struct shape *shape, const struct tree_ops *ops, void *arg)
{
    struct tree *tree = must_allocate(1, sizeof(*tree));

    tree->shape = *shape;
    tree->ops = ops;
    tree->arg = arg;
    tree->roster = roster_create();
    tree_subscribe(tree, MESSAGE_NODE, on_node, tree);
    tree_subscribe(tree, MESSAGE_FAILURE, on_failure, tree);
    tree_subscribe(tree, MESSAGE_END, on_end, tree);
    return tree;
}

void tree_destroy(struct tree *tree)
{
    if (!tree)
        return;
    for (enum message_type type = 0; type < MESSAGE_TYPES; type++)
        buffer_release(tree->types[type].published);
    roster_destroy(tree->roster);
    free(tree);
}
