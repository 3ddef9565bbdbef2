#include "mpi/coll/coll.h"

#include "common/loop.h"
#include "mpi/coll/alarm.h"

#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

constexpr uint32_t LAST_EPOCH = UINT32_MAX - 1; /* leaving it means leaving for good */

enum {
    TICK_MS = 1000
};

/* A call, and one rank that made it. */
struct entry {
    struct pattern_call call;
    uint32_t epoch;
    uint32_t witness;
};

/* A call or a departure that waits for the rank's collective to end. */
struct deed {
    STAILQ_ENTRY(deed) next;
    struct pattern_call call;
    bool leaves;
    bool for_good;
    struct buffer *bytes; /* the input, or how it left */
};

struct local_rank {
    uint32_t epoch;
    STAILQ_HEAD(, deed) deeds;
};

struct speaker {
    const struct coll_ops *ops;
    void *arg;
};

struct coll {
    struct tree *tree;
    struct speaker speakers[PATTERN_KINDS];
    struct stopwatch *stopwatch;
    struct local_rank *locals;
    struct event *catch_up;
    uint32_t first_unstarted_epoch; /* no collective of it has completed */
    struct coll_timeout timeout;
    struct event *tick;
    struct alarm *alarm;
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

static int protocol_of(const struct entry *entry)
{
    return (entry->call.kind >= PATTERN_PMI_FENCE) + (entry->call.kind >= PATTERN_PMIX_INIT);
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
              "mismatched collectives: %s called %s, but %s called %s. %s",
              label_of(coll, entry->witness).text, pattern_label(&entry->call).text,
              label_of(coll, first->witness).text, pattern_label(&first->call).text,
              protocol_of(entry) == protocol_of(first)
                  ? "Every rank must make the same calls in the same order"
                  : "Build a step's programs with one MPI, or join separate steps with --impi");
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
    const struct speaker *speaker = &coll->speakers[coll->entry.call.kind];

    if (!result)
        return false;
    coll->number++;
    coll->entered_count = 0;
    memset(coll->entered, 0, coll->member_count * sizeof(*coll->entered));
    event_del(coll->tick);
    coll->first_unstarted_epoch = coll->entry.epoch + 1;
    if (coll->entry.call.kind != PATTERN_PMIX_INIT)
        stopwatch_mark(coll->stopwatch, STOPWATCH_EXCHANGED);
    timer_soon(coll->catch_up);
    speaker->ops->complete(speaker->arg, coll->entry.call.kind, result, coll->spans);
    buffer_release(result);
    return true;
}

static void drop_part(struct coll *coll)
{
    buffer_release(coll->part);
    coll->part = nullptr;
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

static bool is_timed(const struct coll *coll, const struct entry *entry)
{
    return coll->timeout.seconds > 0 &&
           (coll->timeout.is_firm || entry->call.kind <= PATTERN_AGGREGATE ||
            entry->epoch >= coll->first_unstarted_epoch);
}

static void enter(struct coll *coll, uint32_t local, const struct pattern_call *call,
                  const void *input, size_t length)
{
    const struct entry entry = {*call, coll->locals[local].epoch, rank_of(coll, local)};

    if (call->kind != PATTERN_PMIX_INIT)
        stopwatch_mark(coll->stopwatch, STOPWATCH_PREPARED);
    if (!admit(coll, &entry, BLOCKS_HEADER_LENGTH + length))
        return;
    if (length > 0)
        memcpy(blocks_add(coll->part, entry.witness, length), input, length);
    if (is_timed(coll, &entry) && !timer_running(coll->tick)) {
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

static void leave(struct coll *coll, uint32_t local, bool for_good, const char *how)
{
    uint32_t epoch = for_good ? LAST_EPOCH : coll->locals[local].epoch++;
    char text[sizeof(coll->departure)];

    if (epoch < coll->first_open_epoch)
        return;
    snprintf(text, sizeof(text), "%s %s", label_of(coll, rank_of(coll, local)).text, how);
    note_departure(coll, TREE_SELF, epoch, text);
}

/* Returns nullptr if the rank is free to act now. */
static struct deed *defer(struct coll *coll, uint32_t local, const void *bytes, size_t length)
{
    if (!coll->entered[local] && STAILQ_EMPTY(&coll->locals[local].deeds))
        return nullptr;

    struct deed *deed = must_allocate(1, sizeof(*deed));

    deed->bytes = buffer_create();
    buffer_put(deed->bytes, bytes, length);
    STAILQ_INSERT_TAIL(&coll->locals[local].deeds, deed, next);
    return deed;
}

void coll_enter(struct coll *coll, uint32_t local, const struct pattern_call *call,
                const void *input, size_t length)
{
    struct deed *deed = defer(coll, local, input, length);

    if (deed)
        deed->call = *call;
    else
        enter(coll, local, call, input, length);
}

void coll_leave(struct coll *coll, uint32_t local, bool for_good, const char *how)
{
    struct deed *deed = defer(coll, local, how, strlen(how) + 1);

    if (deed) {
        deed->leaves = true;
        deed->for_good = for_good;
    } else {
        leave(coll, local, for_good, how);
    }
}

static void drop_deed(struct local_rank *rank)
{
    struct deed *deed = STAILQ_FIRST(&rank->deeds);

    STAILQ_REMOVE_HEAD(&rank->deeds, next);
    buffer_release(deed->bytes);
    free(deed);
}

static void on_catch_up(int, short, void *arg)
{
    struct coll *coll = arg;

    for (uint32_t local = 0; local < coll->local_count; local++) {
        struct local_rank *rank = &coll->locals[local];

        for (const struct deed *deed = nullptr;
             !coll->entered[local] && (deed = STAILQ_FIRST(&rank->deeds)); drop_deed(rank)) {
            if (deed->leaves)
                leave(coll, local, deed->for_good, (const char *)deed->bytes->data);
            else
                enter(coll, local, &deed->call, deed->bytes->data, deed->bytes->length);
        }
    }
}

static bool on_left(void *arg, int link, struct reader *body)
{
    uint32_t epoch = reader_u32(body);
    const char *text = reader_string(body);

    if (!reader_finished(body) || epoch > LAST_EPOCH)
        return false;
    note_departure(arg, link, epoch, text);
    return true;
}

/* On a timeout the root agent finds out who is missing: see rollcall.h. */
static void on_tick(int, short, void *arg)
{
    struct coll *coll = arg;

    timer_start(coll->tick, TICK_MS);
    if (coll->timeout.is_suspended(coll->timeout.arg) || ++coll->waited_s < coll->timeout.seconds)
        return;

    char text[512];

    snprintf(text, sizeof(text), "%s waited %u s in %s", label_of(coll, coll->waiter).text,
             coll->waited_s, pattern_label(&coll->entry.call).text);
    coll->waited_s = 0;
    alarm_raise(coll->alarm, coll->number, text);
}

static void answer_rollcall(struct coll *coll, uint32_t number)
{
    struct buffer *answer = buffer_create();

    for (const struct speaker *it = coll->speakers; it < coll->speakers + PATTERN_KINDS; it++) {
        if (it->ops && it->ops->poll)
            it->ops->poll(it->arg);
    }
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

void coll_serve(struct coll *coll, enum pattern_kind first, enum pattern_kind last,
                const struct coll_ops *ops, void *arg)
{
    for (enum pattern_kind kind = first; kind <= last; kind++)
        coll->speakers[kind] = (struct speaker){ops, arg};
}

struct coll *coll_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                         const struct coll_timeout *timeout, struct stopwatch *stopwatch)
{
    struct coll *coll = must_allocate(1, sizeof(*coll));

    coll->tree = tree;
    coll->timeout = *timeout;
    coll->tick = timer_new(base, on_tick, coll);
    coll->alarm = alarm_create(base, tree);
    coll->catch_up = timer_new(base, on_catch_up, coll);
    coll->stopwatch = stopwatch;
    coll->local_count = local_count;
    coll->locals = must_allocate(local_count, sizeof(*coll->locals));
    for (uint32_t local = 0; local < local_count; local++)
        STAILQ_INIT(&coll->locals[local].deeds);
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
    for (uint32_t local = 0; local < coll->local_count; local++) {
        while (!STAILQ_EMPTY(&coll->locals[local].deeds))
            drop_deed(&coll->locals[local]);
    }
    free(coll->locals);
    event_free(coll->catch_up);
    event_free(coll->tick);
    alarm_destroy(coll->alarm);
    free(coll->entered);
    free(coll->spans);
    free(coll);
}
