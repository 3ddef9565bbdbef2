#include "cli/call.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/contain/doorbell.h"
#include "mpi/tree/link.h"

#include <netdb.h>
#include <string.h>

enum {
    FIRST_PORT_MS = 20, /* the agent is nearly always there, so the others wait this long */
    ANSWER_TIMEOUT_S = 60,
};

struct call {
    const struct call_plan *plan;
    const struct target_step *step;
    struct auth auth;
    struct net_address address;
    struct link *links[DOORBELL_TRIES];
    uint32_t dialled;
    uint32_t refused;
    bool is_open;
    struct event *timer; /* for the other ports, and then for the answer */
    struct error why;    /* the first port did not answer */
};

static void hang_up_except(struct call *call, const struct link *kept)
{
    for (uint32_t try = 0; try < call->dialled; try++) {
        if (call->links[try] == kept)
            continue;
        link_destroy(call->links[try]);
        call->links[try] = NULL;
    }
}

static void end(struct call *call, enum call_end how, const char *why)
{
    char shown[ERROR_TEXT_MAX];

    text_escape(shown, sizeof(shown), why, strlen(why));
    hang_up_except(call, NULL);
    event_free(call->timer);
    call->plan->ops->ended(call->plan->arg, call->step, how, shown);
    free(call);
}

static void expect_answer(struct call *call)
{
    enum order_verb verb = call->plan->order.verb;

    if (verb == ORDER_WAIT || verb == ORDER_FOLLOW)
        event_del(call->timer);
    else
        timer_start(call->timer, ANSWER_TIMEOUT_S * 1000);
}

static void on_message(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct call *call = arg;

    (void)link;
    if (type != MESSAGE_ROW && type != MESSAGE_EVENTS) {
        end(call, type == MESSAGE_OVER ? CALL_ANSWERED : CALL_BROKEN, reader_string(body));
        return;
    }
    call->plan->ops->text(call->plan->arg, reader_string(body));
    expect_answer(call);
}

static void on_lost(void *call, struct link *link, const char *why)
{
    struct error err;

    (void)link;
    error_set(&err, "lost the agent beside its srun: %s", why);
    end(call, CALL_BROKEN, err.text);
}

static void on_opened(void *arg, struct link *link)
{
    static const struct link_ops ops = {.message = on_message, .closed = on_lost};
    struct call *call = arg;
    struct order order = call->plan->order;

    order.id = call->step->job;

    struct buffer *body = order_encode(&order);

    call->is_open = true;
    hang_up_except(call, link);
    link_hand_over(link, &ops, call);
    net_keep_alive(link_fd(link), ANSWER_TIMEOUT_S);
    link_send(link, MESSAGE_ORDER, body);
    buffer_release(body);
    expect_answer(call);
}

static void dial(struct call *call, uint32_t tries);

static void on_refused(void *arg, struct link *link, const char *why)
{
    struct call *call = arg;

    if (link == call->links[0])
        error_set(&call->why, "%s port %u: %s", call->step->srun_host,
                  doorbell_port(call->plan->site.ports, call->auth.step_key, 0), why);
    for (uint32_t try = 0; try < call->dialled; try++) {
        if (call->links[try] == link)
            call->links[try] = NULL;
    }
    link_destroy(link);
    dial(call, DOORBELL_TRIES);
    if (++call->refused == call->dialled)
        end(call, CALL_UNANSWERED, call->why.text);
}

static void dial(struct call *call, uint32_t tries)
{
    static const struct link_ops ops = {.opened = on_opened, .closed = on_refused};

    while (call->dialled < tries &&
           (call->address.port =
                doorbell_port(call->plan->site.ports, call->auth.step_key, call->dialled)))
        call->links[call->dialled++] =
            link_dial(call->plan->base, &call->auth, &call->address, &ops, call);
}

static void on_timer(EVENT_UNUSED, void *arg)
{
    struct call *call = arg;

    if (call->is_open)
        end(call, CALL_BROKEN,
            "some of its ranks have not answered for a minute; check their nodes");
    else if (call->dialled == 0)
        end(call, CALL_BROKEN, call->why.text);
    else
        dial(call, DOORBELL_TRIES);
}

/* IPv4 if the host has it, which is Slurm's default too. */
static int resolve(const char *host, struct net_address *address, struct error *err)
{
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    const struct addrinfo *best = found;

    if (status != 0)
        return error_set(err, "cannot find its srun's host, %s: %s", host, gai_strerror(status));
    for (const struct addrinfo *it = found->ai_next; it && best->ai_family != AF_INET;
         it = it->ai_next)
        best = it->ai_family == AF_INET ? it : best;
    getnameinfo(best->ai_addr, best->ai_addrlen, address->host, sizeof(address->host), NULL, 0,
                NI_NUMERICHOST);
    freeaddrinfo(found);
    return 0;
}

void call_start(const struct call_plan *plan, const struct target_step *step)
{
    struct call *call = must_allocate(1, sizeof(*call));

    call->plan = plan;
    call->step = step;
    call->auth = (struct auth){plan->site.munge_socket, doorbell_key(step->srun_pid, step->step)};
    call->timer = timer_new(plan->base, on_timer, call);
    if (resolve(step->srun_host, &call->address, &call->why) == 0)
        dial(call, 1);
    timer_start(call->timer, FIRST_PORT_MS);
}
