#include "common/bulletin.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    ROUTINE_BACKLOG_MAX = 16 << 20,
    NOTABLE_BACKLOG_MAX = 24 << 20,
};

struct buffer *bulletin_encode(const struct bulletin *bulletin)
{
    struct buffer *body = buffer_create();

    buffer_put_u32(body, bulletin->kind);
    buffer_put_u32(body, bulletin->rank);
    buffer_put_u32(body, bulletin->number);
    buffer_put_u32(body, (uint32_t)(bulletin->time_us >> 32));
    buffer_put_u32(body, (uint32_t)bulletin->time_us);
    buffer_put_string(body, bulletin->text ? bulletin->text : "");
    return body;
}

bool bulletin_decode(struct reader *body, struct bulletin *bulletin)
{
    bulletin->kind = reader_u32(body);
    bulletin->rank = reader_u32(body);
    bulletin->number = reader_u32(body);
    bulletin->time_us = (uint64_t)reader_u32(body) << 32;
    bulletin->time_us |= reader_u32(body);
    bulletin->text = reader_string(body);
    return reader_finished(body) && bulletin->kind < BULLETIN_KINDS;
}

struct buffer *order_encode(const struct order *order)
{
    struct buffer *body = buffer_create();

    buffer_put_string(body, order->ranks ? order->ranks : "");
    buffer_put_string(body, order->limits ? order->limits : "");
    buffer_put_u32(body, order->verb);
    buffer_put_u32(body, order->id);
    buffer_put_u32(body, order->number);
    return body;
}

bool order_decode(struct reader *body, struct order *order)
{
    uint32_t highest = 0;

    order->ranks = reader_string(body);
    order->limits = reader_string(body);
    order->verb = reader_u32(body);
    order->id = reader_u32(body);
    order->number = reader_u32(body);
    return reader_finished(body) && order->verb < ORDER_VERBS &&
           strlen(order->ranks) < ORDER_RANKS_TEXT_MAX &&
           (!order->ranks[0] || text_check_ranks(order->ranks, &highest) == 0);
}

bool bulletin_is_excess(const struct bulletin *bulletin, size_t backlog)
{
    return (bulletin->kind == BULLETIN_ROUTINE && backlog > ROUTINE_BACKLOG_MAX) ||
           (bulletin->kind == BULLETIN_NOTABLE && backlog > NOTABLE_BACKLOG_MAX);
}

struct bulletin bulletin_fit(const struct bulletin *bulletin, size_t backlog)
{
    if (bulletin_is_excess(bulletin, backlog))
        return (struct bulletin){.kind = BULLETIN_DROPPED, .number = bulletin->number};
    return *bulletin;
}

struct bulletin_time bulletin_format_time(uint64_t time_us)
{
    struct bulletin_time out;
    time_t seconds = (time_t)(time_us / 1000000);
    struct tm parts;
    size_t used = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &parts));

    snprintf(out.text + used, sizeof(out.text) - used, ".%06uZ", (unsigned)(time_us % 1000000));
    return out;
}
