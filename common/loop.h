/* Timers and watches on libevent's loop. Aborts without memory (see must.h). */
#ifndef RIGGING_LOOP_H
#define RIGGING_LOOP_H

#include "common/must.h"

#include <event2/event.h>
#include <stdint.h>
#include <unistd.h>

static inline struct event *timer_new(struct event_base *base, event_callback_fn fire, void *arg)
{
    return must_have(evtimer_new(base, fire, arg));
}

/* Fire once after the delay, in place of any earlier setting. */
static inline void timer_start(struct event *timer, uint32_t delay_ms)
{
    struct timeval delay = {.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000L};

    must_succeed(event_add(timer, &delay));
}

/* Fire once, after the callbacks that are already due. Repeated calls merge. */
static inline void timer_soon(struct event *timer)
{
    event_active(timer, EV_TIMEOUT, 0);
}

static inline bool timer_running(const struct event *timer)
{
    return evtimer_pending(timer, nullptr);
}

/* Call back whenever the descriptor is readable. Free the result with event_free. */
static inline struct event *watch_readable(struct event_base *base, int fd, event_callback_fn fire,
                                           void *arg)
{
    struct event *watch = must_have(event_new(base, fd, EV_READ | EV_PERSIST, fire, arg));

    must_succeed(event_add(watch, nullptr));
    return watch;
}

/* Free a watch and close its descriptor. Accepts nullptr. */
static inline void watch_close(struct event *watch)
{
    if (!watch)
        return;

    int fd = event_get_fd(watch);

    event_free(watch);
    close(fd);
}

#endif
