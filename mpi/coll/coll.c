#include "mpi/coll/coll.h"

#include "common/loop.h"

#include <stdio.h>
#include <string.h>

enum {
    TICK_MS = 1000
};

/* A call, and one rank that made it. */
struct entry {
    struct pattern_call call;
    uint32_t epoch;
    uint32_t witness;
};

struct coll {
    struct tree *tree;
    const struct coll_ops *ops;
    void *arg;
    struct coll_timeout timeout;
    struct event *tick;
    uint32_t local_count;
    uint32_t member_count; /* the local ranks, then the children */
    struct span *spans;

    uint32_t first_open_epoch; /* some rank has left every epoch before this */
    char departure[512];       /* who left, and how */

    /* The collective in progress. */
    uint32_t number;
    struct entry entry;
    bool *entered; /* by member */
    uint32_t entered_count;
    struct buffer *part; /* the MESSAGE_PART so far */
    size_t blocks_start;
    uint32_t waiter; /* the first local rank to enter */
    uint32_t waited_s;
};

static bool is_top(const struct coll *coll)
{
    return tree_shape(coll->tree)->position == 0;
}

static uint32_t rank_of(const struct coll *coll, uint32_t local)
{
    return tree_node(coll->tree, TREE_SELF)->ranks[local];
}

static struct roster_label label_of(const struct coll *coll, uint32_t rank)
{
    return roster_label(tree_roster(coll->tree), rank);
}

static bool check_nobody_left(struct coll *coll, const struct entry *entry)
{
    if (entry->epoch >= coll->first_open_epoch)
        return true;
    tree_fail(coll->tree, FAILURE_SYMPTOM, 1,
              "%s, but %s needs it for %s. Every rank must take part in every collective",
              coll->departure, label_of(coll, entry->witness).text,
              pattern_label(&entry->call).text);
    return false;
}

static bool check_agreement(struct coll *coll, const struct entry *entry)
{
    const struct entry *first = &coll->entry;

    if (!check_nobody_left(coll, entry) || !check_nobody_left(coll, first))
        return false;
    if (entry->call.kind == first->call.kind && entry->call.root == first->call.root &&
        entry->call.size == first->call.size)
        return true;
    tree_fail(coll->tree, FAILURE_CAUSE, 1,
              "mismatched collectives: %s called %s, but %s called %s. "
              "Every rank must make the same calls in the same order",
              label_of(coll, entry->witness).text, pattern_label(&entry->call).text,
              label_of(coll, first->witness).text, pattern_label(&first->call).text);
    return false;
}

/* Only an aggregate can fail this: the size of the others is known, and checked, in advance. */
static bool check_room(struct coll *coll, const struct entry *entry, size_t more)
{
    size_t headers = (size_t)tree_shape(coll->tree)->ranks * BLOCKS_HEADER_LENGTH;

    if (coll->part->length - coll->blocks_start + more <= PATTERN_POOL_MAX + headers)
        return true;
    tree_fail(coll->tree, FAILURE_CAUSE, 1,
              "%s takes %s past the limit of %d MiB for one collective. Send the data in pieces",
              label_of(coll, entry->witness).text, pattern_label(&entry->call).text,
              PATTERN_POOL_MAX >> 20);
    return false;
}

static void begin(struct coll *coll, const struct entry *entry)
{
    coll->entry = *entry;
    coll->part = buffer_create();
    buffer_put_u32(coll->part, entry->call.kind);
    buffer_put_u32(coll->part, entry->call.root);
    buffer_put_u32(coll->part, entry->call.size);
    buffer_put_u32(coll->part, entry->epoch);
    buffer_put_u32(coll->part, entry->witness);
    coll->blocks_start = coll->part->length;
}

/* A member that is not admitted never counts as entered, so the collective cannot complete. */
static bool admit(struct coll *coll, const struct entry *entry, size_t length)
{
    if (!coll->part)
        begin(coll, entry);
    return check_agreement(coll, entry) && check_room(coll, entry, length);
}

static bool complete(struct coll *coll, struct buffer *result)
{
    if (!result)
        return false;
    coll->number++;
    coll->entered_count = 0;
    memset(coll->entered, 0, coll->member_count * sizeof(*coll->entered));
    event_del(coll->tick);
    coll->ops->complete(coll->arg, result, coll->spans);
    buffer_release(result);
    return true;
}

static void drop_part(struct coll *coll)
{
    buffer_release(coll->part);
    coll->part = NULL;
}

static void resolve(struct coll *coll)
{
    const struct pattern_call *call = &coll->entry.call;
    struct reader blocks =
        reader_of(coll->part->data + coll->blocks_start, coll->part->length - coll->blocks_start);
    struct buffer *pool = blocks_to_pool(&blocks, call, tree_shape(coll->tree)->ranks);

    drop_part(coll);
    if (!pool || !complete(coll, blocks_deal_pool(coll->tree, call, pool, coll->spans)))
        tree_fail(coll->tree, FAILURE_CAUSE, 1,
                  "the agents' data for %s, called by %s, does not cover the step's ranks. "
                  "Check that all nodes run the same slurm-rigging",
                  pattern_label(call).text, label_of(coll, coll->entry.witness).text);
    buffer_release(pool);
}

static void count_in(struct coll *coll, uint32_t member)
{
    coll->entered[member] = true;
    if (++coll->entered_count < coll->member_count)
        return;
    if (is_top(coll)) {
        resolve(coll);
    } else {
        tree_send(coll->tree, TREE_PARENT, MESSAGE_PART, coll->part);
        drop_part(coll);
    }
}

void coll_enter(struct coll *coll, uint32_t local, uint32_t epoch, const struct pattern_call *call,
                const void *input, size_t length)
{
    const struct entry entry = {*call, epoch, rank_of(coll, local)};

    if (!admit(coll, &entry, BLOCKS_HEADER_LENGTH + length))
        return;
    if (length > 0)
        memcpy(blocks_add(coll->part, entry.witness, length), input, length);
    if (coll->timeout.seconds > 0 && !timer_running(coll->tick)) {
        coll->waiter = entry.witness;
        coll->waited_s = 0;
        timer_start(coll->tick, TICK_MS);
    }
    count_in(coll, local);
}

static bool on_part(void *arg, int link, struct reader *body)
{
    struct coll *coll = arg;
    uint32_t member = coll->local_count + (uint32_t)link;
    struct entry entry;

    entry.call.kind = reader_u32(body);
    entry.call.root = reader_u32(body);
    entry.call.size = reader_u32(body);
    entry.epoch = reader_u32(body);
    entry.witness = reader_u32(body);
    if (link == TREE_PARENT || body->overrun || coll->entered[member] ||
        !pattern_is_valid(&entry.call, tree_shape(coll->tree)->ranks))
        return false;
    if (admit(coll, &entry, body->left)) {
        buffer_put(coll->part, body->next, body->left);
        count_in(coll, member);
    }
    return true;
}

static bool on_result(void *arg, int link, struct reader *body)
{
    struct coll *coll = arg;

    return link == TREE_PARENT && coll->entered_count == coll->member_count &&
           complete(coll, blocks_deal_result(coll->tree, &coll->entry.call, body, coll->spans));
}

/*
 * News of a departure goes to the top and then to everyone. It follows the last result on every
 * link, so whatever collective it meets is one that the rank has not entered.
 */
static void note_departure(struct coll *coll, int link, uint32_t epoch, const char *text)
{
    bool news = epoch >= coll->first_open_epoch;

    if (news) {
        coll->first_open_epoch = epoch + 1;
        snprintf(coll->departure, sizeof(coll->departure), "%s", text);
        if (coll->entered_count > 0)
            check_nobody_left(coll, &coll->entry);
    }
    if (!news && link != TREE_PARENT)
        return;

    struct buffer *body = buffer_create();

    buffer_put_u32(body, epoch);
    buffer_put_string(body, text);
    if (link == TREE_PARENT || is_top(coll))
        tree_publish(coll->tree, MESSAGE_LEFT, body);
    else
        tree_send(coll->tree, TREE_PARENT, MESSAGE_LEFT, body);
    buffer_release(body);
}

void coll_leave(struct coll *coll, uint32_t local, uint32_t epoch, const char *how)
{
    char text[sizeof(coll->departure)];

    if (epoch < coll->first_open_epoch)
        return;
    snprintf(text, sizeof(text), "%s %s", label_of(coll, rank_of(coll, local)).text, how);
    note_departure(coll, TREE_SELF, epoch, text);
}

static bool on_left(void *arg, int link, struct reader *body)
{
    uint32_t epoch = reader_u32(body);
    const char *text = reader_string(body);

    if (!reader_finished(body) || epoch > COLL_LAST_EPOCH)
        return false;
    note_departure(arg, link, epoch, text);
    return true;
}

/* On a timeout the root agent finds out who is missing: see rollcall.h. */
static void on_tick(EVENT_UNUSED, void *arg)
{
    struct coll *coll = arg;

    timer_start(coll->tick, TICK_MS);
    if (coll->timeout.is_suspended(coll->timeout.arg) || ++coll->waited_s < coll->timeout.seconds)
        return;

    struct buffer *body = buffer_create();
    char text[512];

    snprintf(text, sizeof(text), "%s waited %u s in %s", label_of(coll, coll->waiter).text,
             coll->waited_s, pattern_label(&coll->entry.call).text);
    coll->waited_s = 0;
    buffer_put_u32(body, coll->number);
    buffer_put_string(body, text);
    tree_send(coll->tree, TREE_PARENT, MESSAGE_STALLED, body);
    buffer_release(body);
}

static void answer_rollcall(struct coll *coll, uint32_t number)
{
    struct buffer *answer = buffer_create();

    coll->ops->poll(coll->arg);
    buffer_put_u32(answer, rank_of(coll, 0));
    for (uint32_t local = 0; number == coll->number && local < coll->local_count; local++) {
        if (!coll->entered[local])
            buffer_put_u32(answer, rank_of(coll, local));
    }
    tree_send(coll->tree, TREE_PARENT, MESSAGE_ANSWER, answer);
    buffer_release(answer);
}

static bool on_rollcall(void *arg, int link, struct reader *body)
{
    struct coll *coll = arg;
    uint32_t number = reader_u32(body);

    if (link != TREE_PARENT || !reader_finished(body))
        return false;

    struct buffer *call = buffer_create();

    buffer_put_u32(call, number);
    tree_send_down(coll->tree, MESSAGE_ROLLCALL, call);
    buffer_release(call);
    if (tree_node(coll->tree, TREE_SELF))
        answer_rollcall(coll, number);
    return true;
}

void coll_serve(struct coll *coll, const struct coll_ops *ops, void *arg)
{
    coll->ops = ops;
    coll->arg = arg;
}

struct coll *coll_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                         const struct coll_timeout *timeout)
{
    struct coll *coll = must_allocate(1, sizeof(*coll));

    coll->tree = tree;
    coll->timeout = *timeout;
    coll->tick = timer_new(base, on_tick, coll);
    coll->local_count = local_count;
    coll->member_count = local_count + shape_child_count(tree_shape(tree));
    coll->entered = must_allocate(coll->member_count, sizeof(*coll->entered));
    coll->spans = must_allocate(local_count, sizeof(*coll->spans));
    tree_subscribe(tree, MESSAGE_PART, on_part, coll);
    tree_subscribe(tree, MESSAGE_RESULT, on_result, coll);
    tree_subscribe(tree, MESSAGE_LEFT, on_left, coll);
    tree_subscribe(tree, MESSAGE_ROLLCALL, on_rollcall, coll);
    return coll;
}

void coll_destroy(struct coll *coll)
{
    if (!coll)
        return;
    drop_part(coll);
    event_free(coll->tick);
    free(coll->entered);
    free(coll->spans);
    free(coll);
}
