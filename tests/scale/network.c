/*
 * net.h, auth.h, accept4 and stream.h's frames, in memory. Descriptors are numbered beyond any real
 * one, so closing them does no harm. A frame counts against its sender's heap until it is taken,
 * and against its receiver's while it is read.
 */
#include "common/loop.h"
#include "common/net.h"
#include "common/stream.h"
#include "mpi/tree/auth.h"
#include "mpi/tree/message.h"
#include "tests/scale/host.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    FIRST_FD = 1 << 30,
    FRAME_HEADER_LENGTH = 8,
    COPIED_BELOW = 512,      /* as in stream.c; such a body may be on its sender's stack */
    CREDENTIAL_LENGTH = 199, /* MUNGE's, with its default cipher and MAC */
};

struct frame {
    STAILQ_ENTRY(frame) entry;
    uint64_t arrival_us;
    uint32_t type;
    struct buffer *body; /* nullptr for the end of the stream */
};

struct socket {
    int fd;
    bool is_local;
    struct host *host;
    struct socket *peer;
    struct event *watch;
    STAILQ_HEAD(, frame) inbox;
    struct frame *lent;
    size_t backlog;
    uint16_t port;                 /* of a listener */
    STAILQ_HEAD(, socket) callers; /* likewise */
    STAILQ_ENTRY(socket) entry;
};

static struct socket **sockets;
static uint32_t socket_count;
static struct socket *listeners[UINT16_MAX + 1];
static uint16_t last_port;

static struct socket *socket_of(int fd)
{
    return sockets[fd - FIRST_FD];
}

static struct socket *open_socket(struct host *owner)
{
    struct host *host = meter_switch(nullptr);
    struct socket *socket = must_allocate(1, sizeof(*socket));

    if (powerof2(socket_count))
        sockets = must_have(reallocarray(sockets, 2 * socket_count + 1, sizeof(struct socket *)));
    *socket = (struct socket){.fd = FIRST_FD + (int)socket_count, .host = owner};
    sockets[socket_count++] = socket;
    STAILQ_INIT(&socket->inbox);
    STAILQ_INIT(&socket->callers);
    meter_switch(host);
    return socket;
}

/* Returns the current host's end. */
static struct socket *open_pair(struct host *far)
{
    struct socket *socket = open_socket(meter_current());

    socket->peer = open_socket(far);
    socket->peer->peer = socket;
    return socket;
}

/* As in a real loop, a descriptor that stays readable waits its turn behind the others. */
static void wake(struct socket *socket)
{
    const struct socket *source = socket->port ? STAILQ_FIRST(&socket->callers) : socket;
    const struct frame *first = source ? STAILQ_FIRST(&source->inbox) : nullptr;

    if (socket->watch && first)
        loop_schedule(socket->watch, MAX(first->arrival_us, socket->host->now_us));
}

void network_watch(int fd, struct event *watch)
{
    socket_of(fd)->watch = watch;
    wake(socket_of(fd));
}

uint16_t network_port(int listener)
{
    return socket_of(listener)->port;
}

int net_listen(struct net_ports, struct error *err)
{
    if (last_port == UINT16_MAX)
        return error_set(err, "the model has no port left");

    struct socket *listener = listeners[++last_port] = open_socket(meter_current());

    listener->port = last_port;
    return listener->fd;
}

static void post(struct socket *from, uint32_t type, struct buffer *body)
{
    struct frame *frame = must_allocate(1, sizeof(*frame));
    uint64_t arrival_us = meter_current() ? meter_current()->now_us : from->peer->host->now_us;

    *frame = (struct frame){.arrival_us = arrival_us + PACE_LATENCY_US, .type = type, .body = body};
    from->backlog += body ? body->length : 0;
    STAILQ_INSERT_TAIL(&from->peer->inbox, frame, entry);
    wake(from->peer);
}

int net_dial(const struct net_address *address, struct error *err)
{
    struct socket *listener = listeners[address->port];

    if (!listener)
        return error_set(err, "%s", strerror(ECONNREFUSED));

    struct socket *socket = open_pair(listener->host);

    STAILQ_INSERT_TAIL(&listener->callers, socket->peer, entry);
    if (listener->watch)
        loop_schedule(listener->watch, socket->host->now_us + PACE_LATENCY_US);
    return socket->fd;
}

int accept4(int fd, __SOCKADDR_ARG, socklen_t *, int)
{
    struct socket *listener = socket_of(fd);
    struct socket *socket = STAILQ_FIRST(&listener->callers);

    if (!socket) {
        errno = EAGAIN;
        return -1;
    }
    STAILQ_REMOVE_HEAD(&listener->callers, entry);
    if (!STAILQ_EMPTY(&listener->callers))
        loop_schedule(listener->watch, listener->host->now_us + PACE_MESSAGE_US);
    return socket->fd;
}

struct net_address net_local_address(int fd)
{
    return (struct net_address){"10.77.0.10", socket_of(fd)->port};
}

void net_keep_alive(int, uint32_t)
{
}

static void call_munge(void)
{
    meter_current()->tally.munge_calls++;
    meter_current()->now_us += PACE_MUNGE_US;
}

char *auth_sign(const struct auth *, const struct auth_claim *, struct error *)
{
    call_munge();
    return memset(must_allocate(CREDENTIAL_LENGTH + 1, 1), 'M', CREDENTIAL_LENGTH);
}

int auth_verify(const struct auth *, const char *credential, struct auth_claim *, struct error *err)
{
    call_munge();
    return strlen(credential) == CREDENTIAL_LENGTH ? 0 : error_set(err, "no credential");
}

static void count(const struct socket *socket, uint32_t type, size_t length)
{
    struct host *host = socket->host;

    host->now_us += PACE_MESSAGE_US + length / PACE_BYTES_PER_US;
    if (socket->is_local || type == MESSAGE_BEAT)
        return;
    host->tally.messages++;
    host->tally.bytes += FRAME_HEADER_LENGTH + length;
    host->last_message_us = host->now_us;
}

static struct buffer *keep(struct buffer *body)
{
    if (body->length >= COPIED_BELOW)
        return buffer_share(body);

    struct buffer *copy = buffer_create();

    buffer_put(copy, body->data, body->length);
    return copy;
}

void stream_send_frame(struct stream *stream, uint32_t type, struct buffer *body)
{
    struct socket *socket = socket_of(stream->fd);

    count(socket, type, body->length);
    if (!socket->is_local)
        post(socket, type, keep(body));
}

int network_open_local(void)
{
    struct socket *socket = open_pair(nullptr);

    socket->is_local = true;
    return socket->fd;
}

void network_tell(int fd, struct buffer *body)
{
    post(socket_of(fd)->peer, 0, keep(body));
}

static void discard(struct socket *socket, struct frame *frame)
{
    struct host *host = meter_switch(socket->peer->host);

    buffer_release(frame->body);
    free(frame);
    meter_switch(host);
}

static void drop_lent(struct socket *socket)
{
    if (!socket->lent)
        return;
    meter_hold(socket->host, -(int64_t)socket->lent->body->length);
    discard(socket, socket->lent);
    socket->lent = nullptr;
}

int stream_take_frame(struct stream *stream, size_t length_max, uint32_t *type, struct reader *body,
                      struct error *err)
{
    struct socket *socket = socket_of(stream->fd);
    struct frame *frame = STAILQ_FIRST(&socket->inbox);
    bool is_read_out = socket->lent && !socket->is_local;

    drop_lent(socket);
    if (!frame || is_read_out || frame->arrival_us > socket->host->now_us) {
        wake(socket);
        return 0;
    }
    stream->ended = !frame->body;
    if (stream->ended)
        return 0;

    size_t length = frame->body->length;

    if (length > length_max)
        return error_set(err, "a message of %zu bytes is too long", length);
    STAILQ_REMOVE_HEAD(&socket->inbox, entry);
    socket->peer->backlog -= length;
    socket->lent = frame;
    meter_hold(socket->host, (int64_t)length);
    count(socket, frame->type, length);
    *type = frame->type;
    *body = reader_of(frame->body->data,
                      socket->host->skips_pool && *type == MESSAGE_RESULT ? 0 : length);
    return 1;
}

size_t stream_backlog(const struct stream *stream)
{
    return socket_of(stream->fd)->backlog;
}

static void on_readable(int, short, void *arg)
{
    struct stream *stream = arg;

    stream->notify(stream->arg);
}

struct stream *stream_create(struct event_base *base, int fd, size_t limit,
                             void (*notify)(void *arg), void *arg)
{
    struct stream *stream = must_allocate(1, sizeof(*stream));
    struct socket *socket = socket_of(fd);
    struct host *host = socket->host;

    *stream = (struct stream){.fd = fd, .notify = notify, .arg = arg, .limit = limit};
    stream->readable = watch_readable(base, fd, on_readable, stream);
    host->sockets += !socket->is_local;
    host->tally.sockets = MAX(host->tally.sockets, host->sockets);
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;

    struct socket *socket = socket_of(stream->fd);

    drop_lent(socket);
    event_free(stream->readable);
    free(stream);
    if (socket->is_local)
        return;
    socket->host->sockets--;
    post(socket, 0, nullptr);
}
