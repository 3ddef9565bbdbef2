#include "mpi/tree/mesh.h"

#include "common/loop.h"

#include <stdio.h>

enum {
    BEATS_PER_TIMEOUT = 4
};

struct peer {
    struct mesh *mesh;
    int index; /* as the tree knows it */
    struct link *link;
    bool came;
    unsigned silent_beats;
};

struct mesh {
    const struct mesh_ops *ops;
    void *arg;
    struct tree *tree;
    uint32_t node_timeout_s;
    struct event *beat;
    struct peer parent;
    struct peer *children;
    uint32_t child_count;
    uint32_t children_came;
    uint32_t children_left;
    bool said_goodbye;
};

/* why is nullptr for an orderly parting. */
static void part_with(struct peer *peer, const char *why)
{
    struct mesh *mesh = peer->mesh;

    if (why)
        tree_lost(mesh->tree, peer->index, why);
    link_destroy(peer->link);
    peer->link = nullptr;
    if (peer->index != TREE_PARENT)
        mesh->children_left++;
    mesh->ops->changed(mesh->arg);
}

static void on_message(void *arg, struct link *, uint32_t type, struct reader *body)
{
    struct peer *peer = arg;

    if (type == MESSAGE_GOODBYE && peer->index != TREE_PARENT) {
        tree_parted(peer->mesh->tree, peer->index);
        part_with(peer, nullptr);
    } else if (type != MESSAGE_BEAT) {
        tree_receive(peer->mesh->tree, peer->index, type, body);
    }
}

static void on_closed(void *arg, struct link *, const char *why)
{
    struct peer *peer = arg;

    part_with(peer, peer->mesh->said_goodbye ? nullptr : why);
}

static void take_link(struct peer *peer, struct link *link)
{
    static const struct link_ops ops = {.message = on_message, .closed = on_closed};

    peer->link = link;
    peer->came = true;
    link_hand_over(link, &ops, peer);
}

void mesh_attach(struct mesh *mesh, struct link *parent)
{
    struct buffer *body = buffer_create();

    take_link(&mesh->parent, parent);
    net_keep_alive(link_fd(parent), mesh->node_timeout_s);
    buffer_put_u32(body, tree_shape(mesh->tree)->position);
    link_send(parent, MESSAGE_ATTACH, body);
    buffer_release(body);
}

bool mesh_adopt(struct mesh *mesh, struct link *link, struct reader *body)
{
    uint32_t index = reader_u32(body) - shape_first_child(tree_shape(mesh->tree));

    if (!reader_finished(body) || index >= mesh->child_count || mesh->children[index].came)
        return false;
    take_link(&mesh->children[index], link);
    mesh->children_came++;
    tree_attached(mesh->tree, (int)index);
    mesh->ops->changed(mesh->arg);
    return true;
}

void mesh_say_goodbye(struct mesh *mesh)
{
    if (mesh->parent.link && !mesh->said_goodbye)
        link_send_empty(mesh->parent.link, MESSAGE_GOODBYE);
    mesh->said_goodbye = true;
}

static void await_beat(struct mesh *mesh)
{
    timer_start(mesh->beat, mesh->node_timeout_s * 1000 / BEATS_PER_TIMEOUT);
}

/* Counts beats and not the clock, so that time spent suspended is not held against a child. */
static void on_beat(int, short, void *arg)
{
    struct mesh *mesh = arg;

    await_beat(mesh);
    if (mesh->parent.link && !mesh->said_goodbye)
        link_send_empty(mesh->parent.link, MESSAGE_BEAT);
    for (uint32_t i = 0; i < mesh->child_count; i++) {
        struct peer *child = &mesh->children[i];
        char why[64];

        if (!child->link)
            continue;
        child->silent_beats = link_heard(child->link) ? 0 : child->silent_beats + 1;
        if (child->silent_beats >= BEATS_PER_TIMEOUT) {
            snprintf(why, sizeof(why), "silent for %u s", mesh->node_timeout_s);
            part_with(child, why);
        }
    }
}

static void send_over_link(void *arg, int index, enum message_type type, struct buffer *body)
{
    struct mesh *mesh = arg;
    struct link *link = index == TREE_PARENT ? mesh->parent.link : mesh->children[index].link;

    if (link)
        link_send(link, type, body);
}

static void on_failed(void *arg, const struct failure *failure)
{
    struct mesh *mesh = arg;

    mesh->ops->failed(mesh->arg, failure);
}

static void on_ended(void *arg)
{
    struct mesh *mesh = arg;

    mesh->ops->ended(mesh->arg);
}

struct mesh *mesh_create(struct event_base *base, const struct shape *shape,
                         uint32_t node_timeout_s, const struct mesh_ops *ops, void *arg)
{
    static const struct tree_ops tree_ops = {send_over_link, on_failed, on_ended};
    struct mesh *mesh = must_allocate(1, sizeof(*mesh));

    mesh->ops = ops;
    mesh->arg = arg;
    mesh->node_timeout_s = node_timeout_s;
    mesh->tree = tree_create(shape, &tree_ops, mesh);
    mesh->parent = (struct peer){.mesh = mesh, .index = TREE_PARENT};
    mesh->child_count = shape_child_count(shape);
    mesh->children = must_allocate(mesh->child_count, sizeof(*mesh->children));
    for (uint32_t i = 0; i < mesh->child_count; i++)
        mesh->children[i] = (struct peer){.mesh = mesh, .index = (int)i};
    mesh->beat = timer_new(base, on_beat, mesh);
    await_beat(mesh);
    return mesh;
}

void mesh_destroy(struct mesh *mesh)
{
    if (!mesh)
        return;
    link_destroy(mesh->parent.link);
    for (uint32_t i = 0; i < mesh->child_count; i++)
        link_destroy(mesh->children[i].link);
    free(mesh->children);
    event_free(mesh->beat);
    tree_destroy(mesh->tree);
    free(mesh);
}

struct tree *mesh_tree(const struct mesh *mesh)
{
    return mesh->tree;
}

size_t mesh_backlog(const struct mesh *mesh)
{
    return mesh->parent.link ? link_backlog(mesh->parent.link) : 0;
}

bool mesh_has_parent(const struct mesh *mesh)
{
    return mesh->parent.link != nullptr;
}

bool mesh_awaits_children(const struct mesh *mesh)
{
    return mesh->children_came < mesh->child_count;
}

/* Even if the step is ending: a late node that found no parent would blame the network. */
bool mesh_is_needed(const struct mesh *mesh)
{
    return mesh->children_left < mesh->child_count;
}
