#include "mpi/coll/alarm.h"

#include "common/loop.h"

enum {
    QUIET_MS = 1000
};

struct alarm {
    struct tree *tree;
    struct event *quiet;
};

void alarm_raise(struct alarm *alarm, uint32_t number, const char *text)
{
    if (timer_running(alarm->quiet) || tree_is_ending(alarm->tree))
        return;

    struct buffer *body = buffer_create();

    timer_start(alarm->quiet, QUIET_MS);
    buffer_put_u32(body, number);
    buffer_put_string(body, text);
    tree_send(alarm->tree, TREE_PARENT, MESSAGE_STALLED, body);
    buffer_release(body);
}

static bool on_stalled(void *alarm, int link, struct reader *body)
{
    uint32_t number = reader_u32(body);
    const char *text = reader_string(body);

    if (link == TREE_PARENT || !reader_finished(body))
        return false;
    alarm_raise(alarm, number, text);
    return true;
}

static void on_quiet_over(int, short, void *)
{
}

struct alarm *alarm_create(struct event_base *base, struct tree *tree)
{
    struct alarm *alarm = must_allocate(1, sizeof(*alarm));

    *alarm = (struct alarm){tree, timer_new(base, on_quiet_over, nullptr)};
    tree_subscribe(tree, MESSAGE_STALLED, on_stalled, alarm);
    return alarm;
}

void alarm_destroy(struct alarm *alarm)
{
    event_free(alarm->quiet);
    free(alarm);
}
