#include "mpi/world/post.h"

#include "common/must.h"

#include <uthash.h>

/* A request that has gone down to a child, who may leave without an answer. */
struct receipt {
    struct receipt_key {
        struct post_address asker;
        uint32_t box;
        uint32_t id;
    } key;
    struct post_address addressee;
    int child;
    UT_hash_handle hh;
};

struct post {
    struct tree *tree;
    uint32_t step;
    bool has_nodes;
    bool has_left[SHAPE_FANOUT_MAX]; /* by child */
    struct receipt *receipts;
    struct buffer *addressees; /* of the circular that comes next */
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

/* NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash */
static void keep_receipt(struct post *post, const struct letter *request, int child)
{
    struct receipt *receipt = must_allocate(1, sizeof(*receipt));

    receipt->key = (struct receipt_key){request->from, request->answer_box, request->id};
    receipt->addressee = request->to;
    receipt->child = child;
    HASH_ADD(hh, post->receipts, key, sizeof(receipt->key), receipt);
}

static void drop_receipt(struct post *post, struct receipt_key key)
{
    struct receipt *receipt = nullptr;

    HASH_FIND(hh, post->receipts, &key, sizeof(key), receipt);
    if (receipt)
        HASH_DEL(post->receipts, receipt);
    free(receipt);
}

static bool on_goodbye(void *arg, int child, struct reader *)
{
    struct post *post = arg;

    post->has_left[child] = true;
    for (struct receipt *it = post->receipts, *next = nullptr; it; it = next) {
        const struct letter answer = {it->key.asker, it->key.box, it->addressee, .id = it->key.id,
                                      .status = POST_MISSING};

        next = it->hh.next;
        if (it->child != child)
            continue;
        HASH_DEL(post->receipts, it);
        free(it);
        post_send(post, &answer);
    }
    return true;
}
/* NOLINTEND(clang-analyzer-*) */

void post_close_nodes(struct post *post)
{
    post->has_nodes = false;
}

/* NOLINTNEXTLINE(misc-no-recursion): only for an answer, which wants none */
bool post_send(struct post *post, const struct letter *letter)
{
    int link = next_link(post, letter->to);
    enum post_box box = letter->to.step == post->step ? letter->box : POST_NOBODY;
    struct letter copy = *letter;

    if (link == TREE_SELF)
        return post->boxes[box].handler && post->boxes[box].handler(post->boxes[box].arg, &copy);
    if (tree_shape(post->tree)->position == SHAPE_ROOT && link == TREE_PARENT)
        return false;
    if (link != TREE_PARENT && letter->answer_box != POST_NOBODY) {
        copy = letter_answer(letter, POST_MISSING, nullptr, 0);
        if (post->has_left[link] || !post->has_nodes)
            return post_send(post, &copy);
        keep_receipt(post, letter, link);
    }
    if (!post->has_nodes)
        return false;

    struct buffer *message = letter_encode(letter);

    tree_send(post->tree, link, MESSAGE_LETTER, message);
    buffer_release(message);
    return true;
}

static bool on_letter(void *arg, int link, struct reader *message)
{
    struct letter letter;

    if (!letter_decode(message, &letter) || next_link(arg, letter.to) == link)
        return false;
    if (link != TREE_PARENT && letter.answer_box == POST_NOBODY)
        drop_receipt(arg, (struct receipt_key){letter.to, letter.box, letter.id});
    return post_send(arg, &letter);
}

/* Deliver it on this node, and tell each child which of the others are beneath it. */
static bool circulate(struct post *post, struct letter letter, const struct buffer *addressees)
{
    struct buffer *lists[SHAPE_FANOUT_MAX] = {};
    struct buffer *message = letter_encode(&letter);
    struct reader rest = reader_of(addressees->data, addressees->length);
    bool valid = true;

    while (rest.left > 0 && !rest.overrun) {
        const uint8_t *entry = rest.next;

        letter.to = (struct post_address){post->step, reader_u32(&rest)};
        letter.box = reader_u32(&rest);
        letter.id = reader_u32(&rest);

        int link = next_link(post, letter.to);

        if (rest.overrun || letter.box >= POST_BOXES || link == TREE_PARENT) {
            valid = false;
        } else if (link == TREE_SELF) {
            valid &= post_send(post, &letter);
        } else {
            lists[link] = lists[link] ? lists[link] : buffer_create();
            buffer_put(lists[link], entry, (size_t)(rest.next - entry));
        }
    }
    for (int child = 0; child < SHAPE_FANOUT_MAX; child++) {
        if (!lists[child])
            continue;
        tree_send(post->tree, child, MESSAGE_ADDRESSEES, lists[child]);
        tree_send(post->tree, child, MESSAGE_CIRCULAR, message);
        buffer_release(lists[child]);
    }
    buffer_release(message);
    return valid;
}

static bool on_addressees(void *arg, int link, struct reader *message)
{
    struct post *post = arg;

    post->addressees->length = 0;
    buffer_put(post->addressees, message->next, message->left);
    return link == TREE_PARENT;
}

static bool on_circular(void *arg, int link, struct reader *message)
{
    struct post *post = arg;
    struct letter letter;

    return link == TREE_PARENT && letter_decode(message, &letter) &&
           circulate(post, letter, post->addressees);
}

void post_answer_all(struct post *post, const struct letter *requests, uint32_t count,
                     enum post_status status, struct reader body)
{
    struct buffer *addressees = buffer_create();

    for (const struct letter *it = requests; it < requests + count; it++) {
        const struct letter answer = letter_answer(it, status, body.next, body.left);

        /* The switchboard keeps account of other steps' requests one by one. */
        if (answer.to.step != post->step || !post->has_nodes) {
            post_send(post, &answer);
            continue;
        }
        buffer_put_u32(addressees, answer.to.rank);
        buffer_put_u32(addressees, answer.box);
        buffer_put_u32(addressees, answer.id);
    }
    circulate(post,
              (struct letter){.from = {post->step, POST_ROOT}, .status = status, .body = body},
              addressees);
    buffer_release(addressees);
}

void post_subscribe(struct post *post, enum post_box box, post_handler *handler, void *arg)
{
    post->boxes[box].handler = handler;
    post->boxes[box].arg = arg;
}

struct post *post_create(struct tree *tree, uint32_t step)
{
    struct post *post = must_allocate(1, sizeof(*post));

    *post =
        (struct post){.tree = tree, .step = step, .has_nodes = true, .addressees = buffer_create()};
    tree_subscribe(tree, MESSAGE_GOODBYE, on_goodbye, post);
    tree_subscribe(tree, MESSAGE_LETTER, on_letter, post);
    tree_subscribe(tree, MESSAGE_ADDRESSEES, on_addressees, post);
    tree_subscribe(tree, MESSAGE_CIRCULAR, on_circular, post);
    return post;
}

void post_destroy(struct post *post)
{
    if (!post)
        return;
    while (post->receipts)
        drop_receipt(post, post->receipts->key);
    buffer_release(post->addressees);
    free(post);
}
