#include "common/stream.h"

#include "common/loop.h"

#include <endian.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HEADER_LENGTH = 8,
    SMALL_READ = 16 * 1024,
    LARGE_READ = 1024 * 1024,
    SHARE_FROM = 512, /* a copy of fewer bytes is cheaper than a reference */
};

static ssize_t read_small(struct stream *stream, size_t room)
{
    uint8_t bytes[SMALL_READ];
    ssize_t length = recv(stream->fd, bytes, room, 0);

    if (length > 0)
        must_succeed(evbuffer_add(stream->input, bytes, (size_t)length));
    return length;
}

static ssize_t read_large(struct stream *stream, size_t room)
{
    struct iovec parts[2];
    int count = evbuffer_reserve_space(stream->input, (ssize_t)room, parts, 2);

    must_succeed(count);
    ssize_t length = readv(stream->fd, parts, count);
    if (length <= 0)
        return length;
    if ((size_t)length <= parts[0].iov_len) {
        parts[0].iov_len = (size_t)length;
        count = 1;
    } else {
        parts[1].iov_len = (size_t)length - parts[0].iov_len;
    }
    must_succeed(evbuffer_commit_space(stream->input, parts, count));
    return length;
}

void stream_read(struct stream *stream)
{
    size_t held = evbuffer_get_length(stream->input);

    if (stream->ended || held >= stream->limit)
        return;

    size_t room = MIN(stream->limit - held, (size_t)LARGE_READ);
    ssize_t length = room <= SMALL_READ ? read_small(stream, room) : read_large(stream, room);

    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR)) {
        stream->ended = true;
        if (length < 0 && !stream->error)
            stream->error = errno;
    }
    stream_limit(stream, stream->limit);
}

void stream_limit(struct stream *stream, size_t limit)
{
    stream->limit = limit;
    if (stream->ended || evbuffer_get_length(stream->input) >= limit)
        event_del(stream->readable);
    else
        must_succeed(event_add(stream->readable, nullptr));
}

static void on_readable(int, short, void *arg)
{
    struct stream *stream = arg;

    stream_read(stream);
    stream->notify(stream->arg);
}

void stream_flush(struct stream *stream)
{
    if (evbuffer_get_length(stream->output) == 0)
        return;
    if (evbuffer_write(stream->output, stream->fd) < 0 && errno != EAGAIN && errno != EINTR) {
        stream->error = errno;
        evbuffer_drain(stream->output, evbuffer_get_length(stream->output));
    }
    if (evbuffer_get_length(stream->output) > 0)
        must_succeed(event_add(stream->writable, nullptr));
}

static void on_writable(int, short, void *arg)
{
    stream_flush(arg);
}

void stream_put(struct stream *stream, const void *bytes, size_t length)
{
    must_succeed(evbuffer_add(stream->output, bytes, length));
}

static void on_sent(const void *, size_t, void *buffer)
{
    buffer_release(buffer);
}

void stream_put_shared(struct stream *stream, struct buffer *buffer, size_t start, size_t length)
{
    if (length == 0)
        return;
    if (length < SHARE_FROM)
        stream_put(stream, buffer->data + start, length);
    else
        must_succeed(evbuffer_add_reference(stream->output, buffer->data + start, length, on_sent,
                                            buffer_share(buffer)));
}

size_t stream_backlog(const struct stream *stream)
{
    return evbuffer_get_length(stream->output);
}

void stream_send_frame(struct stream *stream, uint32_t type, struct buffer *body)
{
    const uint32_t header[] = {htobe32(type), htobe32((uint32_t)body->length)};

    stream_put(stream, header, sizeof(header));
    stream_put_shared(stream, body, 0, body->length);
    stream_flush(stream);
}

int stream_take_frame(struct stream *stream, size_t length_max, uint32_t *type, struct reader *body,
                      struct error *err)
{
    size_t total = HEADER_LENGTH;

    evbuffer_drain(stream->input, stream->lent);
    stream->lent = 0;
    if (evbuffer_get_length(stream->input) >= HEADER_LENGTH) {
        struct reader header =
            reader_of(evbuffer_pullup(stream->input, HEADER_LENGTH), HEADER_LENGTH);

        *type = reader_u32(&header);
        total += reader_u32(&header);
        if (total - HEADER_LENGTH > length_max)
            return error_set(err, "a message of %zu bytes is too long", total - HEADER_LENGTH);
    }
    if (evbuffer_get_length(stream->input) < total) {
        stream_limit(stream, MAX(total, (size_t)STREAM_READ_AHEAD));
        return 0;
    }

    const uint8_t *bytes = must_have(evbuffer_pullup(stream->input, (ssize_t)total));

    *body = reader_of(bytes + HEADER_LENGTH, total - HEADER_LENGTH);
    stream->lent = total;
    return 1;
}

struct stream *stream_create(struct event_base *base, int fd, size_t limit,
                             void (*notify)(void *arg), void *arg)
{
    struct stream *stream = must_allocate(1, sizeof(*stream));

    stream->fd = fd;
    stream->limit = limit;
    stream->notify = notify;
    stream->arg = arg;
    stream->input = must_have(evbuffer_new());
    stream->output = must_have(evbuffer_new());
    stream->readable = watch_readable(base, fd, on_readable, stream);
    stream->writable = must_have(event_new(base, fd, EV_WRITE, on_writable, stream));
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    event_free(stream->readable);
    event_free(stream->writable);
    evbuffer_free(stream->input);
    evbuffer_free(stream->output);
    close(stream->fd);
    free(stream);
}
