/* The calls of libevent's that the engines make, on one queue for all hosts and the model's time.
 */
#include "common/clock.h"
#include "common/must.h"
#include "tests/scale/host.h"

#include <sys/param.h>

struct event {
    struct host *host;
    event_callback_fn fire;
    void *arg;
    int fd;
    uint32_t place; /* in the queue, or 0 */
    uint64_t due_us;
    uint64_t order; /* among those due together */
};

/* A binary heap, from index 1. */
static struct event **queue;
static uint32_t queued;
static uint32_t capacity;
static uint64_t scheduled;

static bool precedes(const struct event *a, const struct event *b)
{
    return a->due_us != b->due_us ? a->due_us < b->due_us : a->order < b->order;
}

static void put_at(uint32_t place, struct event *event)
{
    queue[place] = event;
    event->place = place;
}

/* Fill the gap at this place with the event, wherever that then belongs. */
static void settle(uint32_t place, struct event *event)
{
    for (; place > 1 && precedes(event, queue[place / 2]); place /= 2)
        put_at(place, queue[place / 2]);
    for (uint32_t child = 2 * place; child <= queued; place = child, child *= 2) {
        child += child < queued && precedes(queue[child + 1], queue[child]);
        if (!precedes(queue[child], event))
            break;
        put_at(place, queue[child]);
    }
    put_at(place, event);
}

int event_del(struct event *event)
{
    if (event->place == 0)
        return 0;

    struct event *last = queue[queued--];

    if (last != event)
        settle(event->place, last);
    event->place = 0;
    return 0;
}

void loop_schedule(struct event *event, uint64_t time_us)
{
    if (event->place != 0 && event->due_us <= time_us)
        return;
    event_del(event);
    if (queued + 1 >= capacity) {
        struct host *host = meter_switch(nullptr);

        capacity = 2 * capacity + 2;
        queue = must_have(reallocarray(queue, capacity, sizeof(struct event *)));
        meter_switch(host);
    }
    event->due_us = time_us;
    event->order = scheduled++;
    settle(++queued, event);
}

struct event *event_new(struct event_base *base, int fd, short, event_callback_fn fire, void *arg)
{
    struct event *event = must_allocate(1, sizeof(*event));

    *event = (struct event){.host = (struct host *)base, .fire = fire, .arg = arg, .fd = fd};
    return event;
}

void event_free(struct event *event)
{
    if (event->fd >= 0)
        network_watch(event->fd, nullptr);
    event_del(event);
    free(event);
}

int event_add(struct event *event, const struct timeval *timeout)
{
    if (!timeout) {
        network_watch(event->fd, event);
        return 0;
    }
    event_del(event);
    loop_schedule(event,
                  event->host->now_us + (uint64_t)(timeout->tv_sec * 1000000 + timeout->tv_usec));
    return 0;
}

void event_active(struct event *event, int, short)
{
    loop_schedule(event, event->host->now_us);
}

int event_pending(const struct event *event, short events, struct timeval *)
{
    return event->place != 0 ? events : 0;
}

int event_get_fd(const struct event *event)
{
    return event->fd;
}

void loop_run_until(uint64_t time_us)
{
    uint64_t cpu_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID);

    while (queued > 0 && queue[1]->due_us < time_us) {
        struct event *event = queue[1];
        struct host *host = event->host;
        uint64_t start_us = cpu_us;

        event_del(event);
        host->now_us = MAX(host->now_us, event->due_us);
        meter_switch(host);
        event->fire(event->fd, event->fd < 0 ? EV_TIMEOUT : EV_READ, event->arg);
        meter_switch(nullptr);
        cpu_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID);
        host->tally.cpu_us += cpu_us - start_us;
    }
}
