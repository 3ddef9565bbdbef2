#include "cli/call.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/tree/doorbell.h"

#include <string.h>

enum {
    ANSWER_TIMEOUT_S = 60
};

struct call {
    const struct call_plan *plan;
    const struct target_step *step;
    struct doorbell *doorbell;
    struct link *link;
    struct event *deadline;
    struct error why; /* it failed, if the deadline fires */
};

static void end(struct call *call, enum call_end how, const char *why)
{
    char shown[ERROR_TEXT_MAX];

    text_escape(shown, sizeof(shown), why, strlen(why));
    link_destroy(call->link);
    doorbell_destroy(call->doorbell);
    event_free(call->deadline);
    call->plan->ops->ended(call->plan->arg, call->step, how, shown);
    free(call);
}

static void expect_answer(struct call *call)
{
    enum order_verb verb = call->plan->order.verb;

    if (verb != ORDER_WAIT && verb != ORDER_FOLLOW)
        timer_start(call->deadline, ANSWER_TIMEOUT_S * 1000);
}

static void on_message(void *arg, struct link *, uint32_t type, struct reader *body)
{
    struct call *call = arg;

    if (type == MESSAGE_ROW || type == MESSAGE_EVENTS) {
        call->plan->ops->text(call->plan->arg, reader_string(body));
        expect_answer(call);
    } else if (type == MESSAGE_UNCONTAINED) {
        end(call, CALL_UNANSWERED, "it says so");
    } else {
        end(call, type == MESSAGE_OVER ? CALL_ANSWERED : CALL_BROKEN, reader_string(body));
    }
}

static void on_lost(void *call, struct link *, const char *why)
{
    struct error err;

    error_set(&err, "lost the agent beside its srun: %s", why);
    end(call, CALL_BROKEN, err.text);
}

static void on_answer(void *arg, struct link *link, const char *why)
{
    static const struct link_ops ops = {.message = on_message, .closed = on_lost};
    struct call *call = arg;
    struct order order = call->plan->order;

    if (!link) {
        end(call, CALL_UNANSWERED, why);
        return;
    }
    order.id = call->step->job;

    struct buffer *body = order_encode(&order);

    call->link = link;
    link_hand_over(link, &ops, call);
    net_keep_alive(link_fd(link), ANSWER_TIMEOUT_S);
    link_send(link, MESSAGE_ORDER, body);
    buffer_release(body);
    error_set(&call->why, "some of its ranks have not answered for a minute; check their nodes");
    expect_answer(call);
}

static void on_deadline(int, short, void *arg)
{
    struct call *call = arg;

    end(call, CALL_BROKEN, call->why.text);
}

void call_start(const struct call_plan *plan, const struct target_step *step)
{
    const struct doorbell_place place = {plan->site.ports, plan->site.munge_socket, step->srun_pid,
                                         step->step};
    struct call *call = must_allocate(1, sizeof(*call));
    struct net_address address;

    call->plan = plan;
    call->step = step;
    call->deadline = timer_new(plan->base, on_deadline, call);
    if (target_resolve(step, &address, &call->why) == 0)
        call->doorbell = doorbell_ring(plan->base, &place, address.host, on_answer, call);
    else
        timer_soon(call->deadline);
}
