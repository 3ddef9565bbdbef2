#include "mpi/pmgr/tcp.h"

#include "common/must.h"
#include "mpi/pmgr/wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>

enum {
    READ_AHEAD = 16 * 1024
};

struct tcp_client {
    struct client client;
    struct vault *vault;
    struct stream *stream;
};

static struct stream *stream_of(struct client *client)
{
    return ((struct tcp_client *)client)->stream;
}

void tcp_acknowledge(const struct stream *stream)
{
    const int on = 1;

    setsockopt(stream->fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
}

static void note_read(struct client *client)
{
    client->ended = stream_of(client)->ended;
    tcp_acknowledge(stream_of(client));
}

static void client_poll(struct client *client)
{
    stream_read(stream_of(client));
    note_read(client);
}

static void on_socket(void *client)
{
    note_read(client);
    server_input(client);
}

static void client_expect(struct client *client, size_t length)
{
    stream_limit(stream_of(client), MAX(length, (size_t)READ_AHEAD));
}

static void client_reply(struct client *client, enum pattern_kind kind, struct buffer *result,
                         struct span span)
{
    const int32_t barrier = WIRE_BARRIER;

    if (kind == PATTERN_BARRIER)
        stream_put(stream_of(client), &barrier, sizeof(barrier));
    else
        stream_put_shared(stream_of(client), result, span.start, span.length);
    stream_flush(stream_of(client));
}

static void client_destroy(struct client *client, bool finished)
{
    struct tcp_client *self = (struct tcp_client *)client;

    if (finished)
        vault_forget(self->vault, self->stream->fd);
    stream_destroy(self->stream);
    free(self);
}

struct client *tcp_client_create(struct vault *vault, struct stream *stream, bool closed)
{
    static const struct client_ops ops = {nullptr, client_poll, client_expect, client_reply,
                                          client_destroy};
    struct tcp_client *self = must_allocate(1, sizeof(*self));

    self->client.ops = &ops;
    self->client.input = stream->input;
    self->client.ended = stream->ended;
    self->client.will_end = closed;
    self->vault = vault;
    self->stream = stream;
    stream->notify = on_socket;
    stream->arg = self;
    return &self->client;
}
