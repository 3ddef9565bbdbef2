#include "mpi/tree/link.h"

#include "common/loop.h"
#include "common/stream.h"
#include "common/text.h"

#include <string.h>

enum {
    STRANGER_LENGTH_MAX = 2048, /* the longest message before authentication */
    DIAL_ATTEMPTS = 5,
    REDIAL_MS = 100,
};

struct link {
    struct event_base *base;
    const struct auth *auth;
    const struct link_ops *ops;
    void *arg;
    struct stream *stream; /* nullptr between attempts to dial */
    struct event *timer;   /* the next attempt, or the deadline for handing over */
    enum auth_side side;
    struct auth_claim claim;
    struct net_address address; /* the one dialled */
    unsigned attempts;
    uint32_t patience_ms; /* of each attempt */
    bool open;
    bool heard;
    bool calling_back; /* the owner's callbacks are running, so freeing has to wait */
    bool destroyed;
};

void link_destroy(struct link *link)
{
    if (!link)
        return;
    link->destroyed = true;
    if (link->calling_back)
        return;
    stream_destroy(link->stream);
    event_free(link->timer);
    free(link);
}

void link_hand_over(struct link *link, const struct link_ops *ops, void *arg)
{
    link->ops = ops;
    link->arg = arg;
    event_del(link->timer);
}

void link_allow(struct link *link, uint32_t more_ms)
{
    link->patience_ms += more_ms;
}

int link_fd(const struct link *link)
{
    return link->stream->fd;
}

bool link_heard(struct link *link)
{
    bool heard = link->heard;

    link->heard = false;
    return heard;
}

size_t link_backlog(const struct link *link)
{
    return stream_backlog(link->stream);
}

void link_send(struct link *link, enum message_type type, struct buffer *body)
{
    stream_send_frame(link->stream, type, body);
}

void link_send_empty(struct link *link, enum message_type type)
{
    link_send(link, type, buffer_empty());
}

void link_send_text(struct link *link, enum message_type type, const char *text)
{
    struct buffer *body = buffer_create();

    buffer_put_string(body, text);
    link_send(link, type, body);
    buffer_release(body);
}

static int send_credential(struct link *link, struct error *err)
{
    link->claim.side = link->side;

    char *credential = auth_sign(link->auth, &link->claim, err);

    if (!credential)
        return -1;
    link_send_text(link, MESSAGE_CREDENTIAL, credential);
    free(credential);
    return 0;
}

static int authenticate(struct link *link, uint32_t type, struct reader *body, struct error *err)
{
    const char *text = reader_string(body);

    if (type == MESSAGE_REFUSED) {
        char reason[256];

        text_escape(reason, sizeof(reason), text, strlen(text));
        return error_set(err, "refused: %s", reason);
    }
    if (type != MESSAGE_CREDENTIAL || !reader_finished(body))
        return error_set(err, "the first message was not a credential");
    link->claim.side = link->side == AUTH_CALLER ? AUTH_ANSWERER : AUTH_CALLER;
    if (auth_verify(link->auth, text, &link->claim, err) < 0 ||
        (link->side == AUTH_ANSWERER && send_credential(link, err) < 0))
        return -1;
    link->open = true;
    if (link->ops->opened)
        link->ops->opened(link->arg, link);
    return 0;
}

/* Handle every whole message in the input. */
static int dispatch(struct link *link, struct error *err)
{
    while (!link->destroyed) {
        struct reader body;
        uint32_t type = 0;
        int taken = stream_take_frame(
            link->stream, link->open ? MESSAGE_LENGTH_MAX : STRANGER_LENGTH_MAX, &type, &body, err);

        if (taken <= 0)
            return taken;
        if (link->open)
            link->ops->message(link->arg, link, type, &body);
        else if (authenticate(link, type, &body, err) < 0)
            return -1;
    }
    return 0;
}

static void on_stream_end(struct link *link)
{
    int error = link->stream->error;

    /* A listener that is flooded with strangers drops some callers unheard. */
    if (!link->open && link->side == AUTH_CALLER && link->attempts < DIAL_ATTEMPTS) {
        stream_destroy(link->stream);
        link->stream = nullptr;
        timer_start(link->timer, REDIAL_MS);
        return;
    }
    link->ops->closed(link->arg, link, error ? strerror(error) : "connection closed");
}

static void on_input(void *arg)
{
    struct link *link = arg;
    struct error err;

    link->heard = true;
    link->calling_back = true;
    if (dispatch(link, &err) < 0) {
        if (!link->open && link->side == AUTH_ANSWERER)
            link_send_text(link, MESSAGE_REFUSED, err.text);
        link->ops->closed(link->arg, link, err.text);
    } else if (!link->destroyed && link->stream->ended) {
        on_stream_end(link);
    }
    link->calling_back = false;
    if (link->destroyed)
        link_destroy(link);
}

static int dial(struct link *link, struct error *err)
{
    int fd = net_dial(&link->address, err);

    if (fd < 0)
        return -1;
    link->attempts++;
    link->stream = stream_create(link->base, fd, STREAM_READ_AHEAD, on_input, link);
    timer_start(link->timer, link->patience_ms);
    evutil_secure_rng_get_bytes(link->claim.nonce, sizeof(link->claim.nonce));
    return send_credential(link, err);
}

static void on_timer(int, short, void *arg)
{
    struct link *link = arg;
    struct error err;

    if (link->stream)
        error_set(&err, "no answer in %u s", link->patience_ms / 1000);
    else if (dial(link, &err) == 0)
        return;
    link->ops->closed(link->arg, link, err.text);
}

static struct link *create(struct event_base *base, const struct auth *auth, enum auth_side side,
                           const struct link_ops *ops, void *arg)
{
    struct link *link = must_allocate(1, sizeof(*link));

    *link = (struct link){.base = base, .auth = auth, .side = side, .ops = ops, .arg = arg};
    link->patience_ms = LINK_OPEN_TIMEOUT_MS;
    link->timer = timer_new(base, on_timer, link);
    return link;
}

struct link *link_dial(struct event_base *base, const struct auth *auth,
                       const struct net_address *address, const struct link_ops *ops, void *arg)
{
    struct link *link = create(base, auth, AUTH_CALLER, ops, arg);

    link->address = *address;
    link->claim.port = address->port;
    timer_soon(link->timer);
    return link;
}

struct link *link_answer(struct event_base *base, const struct auth *auth, int fd,
                         const struct link_ops *ops, void *arg)
{
    struct link *link = create(base, auth, AUTH_ANSWERER, ops, arg);

    link->claim.port = net_local_address(fd).port;
    link->stream = stream_create(base, fd, STREAM_READ_AHEAD, on_input, link);
    timer_start(link->timer, link->patience_ms);
    return link;
}
