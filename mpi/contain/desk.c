#include "mpi/contain/desk.h"

#include "common/loop.h"
#include "common/text.h"

#include <string.h>
#include <sys/queue.h>

enum {
    CALLERS_MAX = 256
};

struct caller {
    LIST_ENTRY(caller) entry;
    struct desk *desk;
    struct link *link;
    struct buffer *request; /* holds the order's texts */
    struct order order;
    bool *awaited; /* by rank; nullptr until the order is carried out */
    uint32_t awaited_count;
    uint64_t untold; /* events that it was too slow for */
    bool over;
};

struct desk {
    const struct control_setup *setup;
    struct journal *journal;
    struct tree *tree;
    char *const *final_rows;
    uint32_t ready_count;
    uint32_t last_id;
    uint32_t watcher_count;
    uint32_t caller_count;
    LIST_HEAD(, caller) callers;
};

static void send_order(struct desk *desk, const struct order *order)
{
    struct buffer *body = order_encode(order);

    tree_send_down(desk->tree, MESSAGE_ORDER, body);
    buffer_release(body);
}

static bool is_watcher(const struct caller *caller)
{
    return caller->order.verb == ORDER_FOLLOW && caller->awaited;
}

static void count_watchers(struct desk *desk, uint32_t count)
{
    if ((count == 0 || desk->watcher_count == 0) && !journal_has_file(desk->journal))
        send_order(desk, &(struct order){.verb = ORDER_FOLLOW, .number = count > 0});
    desk->watcher_count = count;
}

static void dismiss(struct caller *caller)
{
    if (is_watcher(caller))
        count_watchers(caller->desk, caller->desk->watcher_count - 1);
    caller->desk->caller_count--;
    LIST_REMOVE(caller, entry);
    link_destroy(caller->link);
    buffer_release(caller->request);
    free(caller->awaited);
    free(caller);
}

static void tell_of_losses(struct caller *caller)
{
    if (caller->untold > 0)
        link_send_text(caller->link, MESSAGE_EVENTS,
                       journal_dropped_line(caller->desk->journal, caller->untold).text);
    caller->untold = 0;
}

/* The caller hangs up when it has read this. */
static void finish(struct caller *caller, const char *refusal)
{
    tell_of_losses(caller);
    if (refusal)
        link_send_text(caller->link, MESSAGE_REFUSED, refusal);
    else
        link_send_empty(caller->link, MESSAGE_OVER);
    caller->over = true;
}

static void answer(struct caller *caller, uint32_t rank, const char *row)
{
    if (!caller->awaited[rank])
        return;
    caller->awaited[rank] = false;
    if (!is_watcher(caller))
        link_send_text(caller->link, MESSAGE_ROW, row);
    if (--caller->awaited_count == 0)
        finish(caller, nullptr);
}

static void await_ranks(struct caller *caller, uint32_t count)
{
    const char *list = caller->order.ranks;
    uint32_t first = 0;
    uint32_t last = count - 1;

    caller->awaited = must_allocate(count, sizeof(bool));
    if (!list[0])
        memset(caller->awaited, true, count);
    while (text_take_ranks(&list, &first, &last))
        memset(caller->awaited + first, true, last - first + 1);
    for (uint32_t rank = 0; rank < count; rank++)
        caller->awaited_count += caller->awaited[rank];
}

static void carry_out(struct caller *caller)
{
    struct desk *desk = caller->desk;
    uint32_t count = tree_shape(desk->tree)->ranks;
    uint32_t highest = 0;
    struct error err;

    text_check_ranks(caller->order.ranks, &highest);
    if (highest >= count) {
        error_set(&err, "it has no rank %u; its ranks are 0-%u", highest, count - 1);
        finish(caller, err.text);
        return;
    }
    await_ranks(caller, count);
    caller->order.id = ++desk->last_id;
    if (caller->order.verb == ORDER_FOLLOW) {
        link_send_text(caller->link, MESSAGE_EVENTS,
                       journal_history(desk->journal, &caller->untold));
        tell_of_losses(caller);
        count_watchers(desk, desk->watcher_count + 1);
    } else if (caller->order.verb != ORDER_WAIT) {
        send_order(desk, &caller->order);
    }
    for (uint32_t rank = 0; rank < count; rank++) {
        if (desk->final_rows[rank])
            answer(caller, rank, desk->final_rows[rank]);
    }
}

static bool is_ready(const struct desk *desk)
{
    return desk->tree && desk->ready_count >= tree_shape(desk->tree)->ranks;
}

static void pass_events(struct caller *caller, const struct bulletin *bulletin)
{
    size_t backlog = link_backlog(caller->link);

    if (bulletin_fit(bulletin, backlog).kind == BULLETIN_DROPPED) {
        caller->untold += bulletin->number;
        if (backlog == 0)
            tell_of_losses(caller);
        return;
    }
    tell_of_losses(caller);
    link_send_text(caller->link, MESSAGE_EVENTS, bulletin->text);
}

void desk_hear(struct desk *desk, const struct bulletin *bulletin)
{
    enum bulletin_kind kind = bulletin->kind;
    struct caller *caller = nullptr;

    if (kind == BULLETIN_READY)
        desk->ready_count += bulletin->number;
    LIST_FOREACH (caller, &desk->callers, entry) {
        if (caller->over || !is_ready(desk))
            continue;
        if (!caller->awaited)
            carry_out(caller);
        else if (kind == BULLETIN_FINAL ||
                 (kind == BULLETIN_REPLY && bulletin->number == caller->order.id))
            answer(caller, bulletin->rank, bulletin->text);
        else if (is_watcher(caller) && (kind <= BULLETIN_MILESTONE || kind == BULLETIN_DROPPED))
            pass_events(caller, bulletin);
    }
}

static void on_second_message(void *caller, struct link *, uint32_t, struct reader *)
{
    dismiss(caller);
}

static void on_closed(void *caller, struct link *, const char *)
{
    dismiss(caller);
}

void desk_receive(struct desk *desk, struct link *link, uint32_t type, struct reader *body)
{
    static const struct link_ops ops = {.message = on_second_message, .closed = on_closed};
    struct caller *caller = must_allocate(1, sizeof(*caller));

    *caller = (struct caller){.desk = desk, .link = link, .request = buffer_create()};
    LIST_INSERT_HEAD(&desk->callers, caller, entry);
    link_hand_over(link, &ops, caller);
    buffer_put(caller->request, body->next, body->left);

    struct reader request = reader_of(caller->request->data, caller->request->length);

    if (++desk->caller_count > CALLERS_MAX)
        finish(caller, "too many srig commands are calling it; end some");
    else if (type != MESSAGE_ORDER || !order_decode(&request, &caller->order) ||
             caller->order.verb == ORDER_END)
        finish(caller, "it does not know this order; use the srig of the release that started it");
    else if (caller->order.id != desk->setup->job && !desk->setup->is_heterogeneous)
        finish(caller, "another job's step answers in its place");
    else if (is_ready(desk))
        carry_out(caller);
}

void desk_open(struct desk *desk, struct tree *tree, char *const *final_rows)
{
    desk->tree = tree;
    desk->final_rows = final_rows;
}

void desk_close(struct desk *desk)
{
    struct caller *caller = nullptr;

    LIST_FOREACH (caller, &desk->callers, entry) {
        if (!caller->over)
            finish(caller, "it ended before every rank had answered");
    }
}

bool desk_is_behind(const struct desk *desk)
{
    for (const struct caller *caller = desk ? LIST_FIRST(&desk->callers) : nullptr; caller;
         caller = LIST_NEXT(caller, entry)) {
        if (link_backlog(caller->link) > 0)
            return true;
    }
    return false;
}

struct desk *desk_create(const struct control_setup *setup, struct journal *journal)
{
    struct desk *desk = must_allocate(1, sizeof(*desk));

    *desk = (struct desk){.setup = setup, .journal = journal};
    return desk;
}

void desk_destroy(struct desk *desk)
{
    if (!desk)
        return;
    for (struct caller *caller = LIST_FIRST(&desk->callers), *next = nullptr; caller;
         caller = next) {
        next = LIST_NEXT(caller, entry);
        dismiss(caller);
    }
    free(desk);
}
