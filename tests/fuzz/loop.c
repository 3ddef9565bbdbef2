#include "tests/fuzz/loop.h"

#include "common/must.h"

#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    PASSES = 3
};

struct next_timer {
    struct event *event;
    struct timeval due;
};

struct event_base *loop_base(void)
{
    static struct event_base *base;

    if (!base)
        base = must_have(event_base_new());
    return base;
}

void loop_turn(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        event_base_loop(loop_base(), EVLOOP_NONBLOCK);
}

static int note_timer(const struct event_base *, const struct event *event, void *arg)
{
    struct next_timer *next = arg;
    struct timeval due = {};

    if (evtimer_pending(event, &due) && (!next->event || timercmp(&due, &next->due, <)))
        *next = (struct next_timer){(struct event *)event, due};
    return 0;
}

void loop_hasten(void)
{
    struct next_timer next = {};

    event_base_foreach_event(loop_base(), note_timer, &next);
    if (next.event)
        must_succeed(event_add(next.event, &(struct timeval){}));
    loop_turn();
}

int loop_pair(int *far)
{
    int pair[2];

    must_succeed(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair));
    *far = pair[1];
    return pair[0];
}

void loop_send(int *fd, struct reader bytes)
{
    static char answer[4096];

    if (bytes.left == 0)
        loop_hang_up(fd);
    else
        send(*fd, bytes.next, bytes.left, MSG_DONTWAIT);
    loop_turn();
    while (recv(*fd, answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer))
        continue;
}

void loop_hang_up(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
