#include "mpi/world/post.h"

#include "common/must.h"

struct post {
    struct tree *tree;
    uint32_t step;
    bool has_nodes;
    struct {
        post_handler *handler;
        void *arg;
    } boxes[POST_BOXES];
};

struct buffer *letter_encode(const struct letter *letter)
{
    struct buffer *message = buffer_create();

    buffer_put_u32(message, letter->to.step);
    buffer_put_u32(message, letter->to.rank);
    buffer_put_u32(message, letter->box);
    buffer_put_u32(message, letter->from.step);
    buffer_put_u32(message, letter->from.rank);
    buffer_put_u32(message, letter->answer_box);
    buffer_put_u32(message, letter->id);
    buffer_put_u32(message, letter->status);
    buffer_put(message, letter->body.next, letter->body.left);
    return message;
}

bool letter_decode(struct reader *message, struct letter *letter)
{
    letter->to.step = reader_u32(message);
    letter->to.rank = reader_u32(message);
    letter->box = reader_u32(message);
    letter->from.step = reader_u32(message);
    letter->from.rank = reader_u32(message);
    letter->answer_box = reader_u32(message);
    letter->id = reader_u32(message);
    letter->status = reader_u32(message);
    letter->body = *message;
    return !message->overrun && letter->box < POST_BOXES && letter->answer_box < POST_BOXES;
}

struct letter letter_answer(const struct letter *request, enum post_status status,
                            const void *bytes, size_t length)
{
    return (struct letter){.to = request->from,
                           .box = request->answer_box,
                           .from = request->to,
                           .id = request->id,
                           .status = status,
                           .body = reader_of(bytes, length)};
}

static int next_link(struct post *post, struct post_address to)
{
    struct roster *roster = tree_roster(post->tree);

    if (to.step != post->step || to.rank == POST_ROOT)
        return tree_shape(post->tree)->position == SHAPE_ROOT ? TREE_SELF : TREE_PARENT;

    const struct roster_seat *seat = roster_find(roster, to.rank);

    return seat ? roster_node(roster, seat->node)->via : TREE_PARENT;
}

void post_close_nodes(struct post *post)
{
    post->has_nodes = false;
}

bool post_send(struct post *post, const struct letter *letter)
{
    int link = next_link(post, letter->to);
    enum post_box box = letter->to.step == post->step ? letter->box : POST_NOBODY;
    struct letter copy = *letter;

    if (link == TREE_SELF)
        return post->boxes[box].handler && post->boxes[box].handler(post->boxes[box].arg, &copy);
    if (tree_shape(post->tree)->position == SHAPE_ROOT && (link == TREE_PARENT || !post->has_nodes))
        return false;

    struct buffer *message = letter_encode(letter);

    tree_send(post->tree, link, MESSAGE_LETTER, message);
    buffer_release(message);
    return true;
}

static bool on_letter(void *arg, int link, struct reader *message)
{
    struct letter letter;

    return letter_decode(message, &letter) && next_link(arg, letter.to) != link &&
           post_send(arg, &letter);
}

void post_subscribe(struct post *post, enum post_box box, post_handler *handler, void *arg)
{
    post->boxes[box].handler = handler;
    post->boxes[box].arg = arg;
}

struct post *post_create(struct tree *tree, uint32_t step)
{
    struct post *post = must_allocate(1, sizeof(*post));

    *post = (struct post){.tree = tree, .step = step, .has_nodes = true};
    tree_subscribe(tree, MESSAGE_LETTER, on_letter, post);
    return post;
}

void post_destroy(struct post *post)
{
    free(post);
}
