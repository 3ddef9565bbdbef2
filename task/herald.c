#include "task/herald.h"

#include "common/loop.h"
#include "common/stream.h"

enum {
    BATCH_BYTES = 64 * 1024,
    BACKLOG_MAX = 64 << 20, /* well past that at which events are dropped */
    ORDER_LENGTH_MAX = 2 * ORDER_RANKS_TEXT_MAX,
    JSON_STYLE = JSON_COMPACT | JSON_REAL_PRECISION(13),
};

struct herald {
    struct stream *agent; /* nullptr once it is gone */
    const struct herald_ops *ops;
    void *arg;
    struct event *flush;
    struct buffer *batch; /* events of one kind */
    enum bulletin_kind batch_kind;
    uint32_t batch_count;
};

static void transmit(struct herald *herald, const struct bulletin *bulletin)
{
    if (!herald->agent)
        return;

    struct bulletin fitted = bulletin_fit(bulletin, stream_backlog(herald->agent));
    struct buffer *body = bulletin_encode(&fitted);

    stream_send_frame(herald->agent, 0, body);
    buffer_release(body);
}

static void flush(int, short, void *arg)
{
    struct herald *herald = arg;

    if (herald->batch_count == 0)
        return;
    buffer_put_string(herald->batch, "");
    transmit(herald, &(struct bulletin){.kind = herald->batch_kind,
                                        .number = herald->batch_count,
                                        .text = (const char *)herald->batch->data});
    herald->batch->length = 0;
    herald->batch_count = 0;
}

void herald_send(struct herald *herald, const struct bulletin *bulletin)
{
    flush(-1, 0, herald);
    transmit(herald, bulletin);
}

static int append(const char *bytes, size_t length, void *buffer)
{
    buffer_put(buffer, bytes, length);
    return 0;
}

void herald_send_event(struct herald *herald, enum bulletin_kind kind, json_t *event)
{
    if (kind != herald->batch_kind || herald->batch->length > BATCH_BYTES)
        flush(-1, 0, herald);
    must_succeed(json_dump_callback(event, append, herald->batch, JSON_STYLE));
    json_decref(event);
    buffer_put(herald->batch, "\n", 1);
    herald->batch_kind = kind;
    if (herald->batch_count++ == 0)
        timer_soon(herald->flush);
}

void herald_send_row(struct herald *herald, struct bulletin bulletin, json_t *row)
{
    char *text = must_have(json_dumps(row, JSON_STYLE));

    bulletin.text = text;
    herald_send(herald, &bulletin);
    free(text);
    json_decref(row);
}

bool herald_is_behind(const struct herald *herald)
{
    return herald->agent && stream_backlog(herald->agent) > 0;
}

/*
 * The agent runs as the job's user, so one malformed order is the last. So is one that comes while
 * the answers pile up unread, as they would in root's memory.
 */
static void on_input(void *arg)
{
    struct herald *herald = arg;
    struct order order;
    struct reader body;
    struct error err;
    uint32_t type = 0;
    int taken = 0;

    while ((taken = stream_take_frame(herald->agent, ORDER_LENGTH_MAX, &type, &body, &err)) > 0 &&
           order_decode(&body, &order) && stream_backlog(herald->agent) < BACKLOG_MAX)
        herald->ops->order(herald->arg, &order);
    if (taken == 0 && !herald->agent->ended)
        return;
    stream_destroy(herald->agent);
    herald->agent = nullptr;
    herald->ops->gone(herald->arg);
}

struct herald *herald_create(struct event_base *base, int agent, const struct herald_ops *ops,
                             void *arg)
{
    struct herald *herald = must_allocate(1, sizeof(*herald));

    *herald = (struct herald){.ops = ops, .arg = arg, .batch = buffer_create()};
    herald->agent = stream_create(base, agent, STREAM_READ_AHEAD, on_input, herald);
    herald->flush = timer_new(base, flush, herald);
    return herald;
}
