#include "mpi/tree/doorbell.h"

#include "common/loop.h"

#include <stdio.h>

enum {
    TRIES = 16,
    PORT_LOW = 20000, /* unless the site names a range; below the kernel's own choices */
    PORT_HIGH = 29999,
    FIRST_PORT_MS = 20, /* the agent is nearly always there, so the others wait this long */
};

struct doorbell {
    struct event_base *base;
    struct auth auth;
    struct net_ports ports;
    struct lobby *lobby;

    /* For a caller. */
    doorbell_answer *answer;
    void *arg;
    struct net_address address;
    struct link *links[TRIES];
    uint32_t dialled;
    uint32_t refused;
    struct event *timer;
    struct error why; /* the first port did not answer */
};

/* Returns 0 when there are no more. */
static uint16_t port_of(const struct doorbell *doorbell, uint32_t try)
{
    uint32_t count = doorbell->ports.high - doorbell->ports.low + 1U;
    uint64_t scattered = doorbell->auth.step_key * 0x9e3779b97f4a7c15ULL >> 32;

    return try < TRIES && try < count ? (uint16_t)(doorbell->ports.low + (scattered + try) % count)
                                      : 0;
}

static struct doorbell *create(struct event_base *base, const struct doorbell_place *place)
{
    struct doorbell *doorbell = must_allocate(1, sizeof(*doorbell));

    doorbell->base = base;
    doorbell->auth =
        (struct auth){place->munge_socket, (uint64_t)place->step << 32 | place->srun_pid};
    doorbell->ports = place->ports.low ? place->ports : (struct net_ports){PORT_LOW, PORT_HIGH};
    return doorbell;
}

struct doorbell *doorbell_listen(struct event_base *base, const struct doorbell_place *place,
                                 lobby_handler *handler, void *arg)
{
    struct doorbell *doorbell = create(base, place);
    uint16_t port = 0;
    int listener = -1;

    for (uint32_t try = 0; listener < 0 && (port = port_of(doorbell, try)); try++)
        listener = net_listen((struct net_ports){port, port}, &doorbell->why);
    if (listener < 0) {
        free(doorbell);
        return nullptr;
    }
    doorbell->lobby = lobby_create(base, &doorbell->auth, listener, handler, arg);
    return doorbell;
}

static void hang_up_except(struct doorbell *doorbell, const struct link *kept)
{
    for (uint32_t try = 0; try < doorbell->dialled; try++) {
        if (doorbell->links[try] != kept)
            link_destroy(doorbell->links[try]);
        doorbell->links[try] = nullptr;
    }
}

static void on_opened(void *arg, struct link *link)
{
    struct doorbell *doorbell = arg;

    event_del(doorbell->timer);
    hang_up_except(doorbell, link);
    doorbell->answer(doorbell->arg, link, nullptr);
}

static void dial(struct doorbell *doorbell, uint32_t tries);

static void on_refused(void *arg, struct link *link, const char *why)
{
    struct doorbell *doorbell = arg;

    if (link == doorbell->links[0])
        error_set(&doorbell->why, "%s port %u: %s", doorbell->address.host, port_of(doorbell, 0),
                  why);
    for (uint32_t try = 0; try < doorbell->dialled; try++) {
        if (doorbell->links[try] == link)
            doorbell->links[try] = nullptr;
    }
    link_destroy(link);
    dial(doorbell, TRIES);
    if (++doorbell->refused == doorbell->dialled)
        doorbell->answer(doorbell->arg, nullptr, doorbell->why.text);
}

static void dial(struct doorbell *doorbell, uint32_t tries)
{
    static const struct link_ops ops = {.opened = on_opened, .closed = on_refused};

    while (doorbell->dialled < tries &&
           (doorbell->address.port = port_of(doorbell, doorbell->dialled)))
        doorbell->links[doorbell->dialled++] =
            link_dial(doorbell->base, &doorbell->auth, &doorbell->address, &ops, doorbell);
}

static void on_timer(int, short, void *doorbell)
{
    dial(doorbell, TRIES);
}

struct doorbell *doorbell_ring(struct event_base *base, const struct doorbell_place *place,
                               const char *host, doorbell_answer *answer, void *arg)
{
    struct doorbell *doorbell = create(base, place);

    doorbell->answer = answer;
    doorbell->arg = arg;
    snprintf(doorbell->address.host, sizeof(doorbell->address.host), "%s", host);
    doorbell->timer = timer_new(base, on_timer, doorbell);
    timer_start(doorbell->timer, FIRST_PORT_MS);
    dial(doorbell, 1);
    return doorbell;
}

void doorbell_destroy(struct doorbell *doorbell)
{
    if (!doorbell)
        return;
    hang_up_except(doorbell, nullptr);
    lobby_destroy(doorbell->lobby);
    if (doorbell->timer)
        event_free(doorbell->timer);
    free(doorbell);
}
