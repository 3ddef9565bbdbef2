#include "mpi/impi/startup/delegate.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/impi/startup/command.h"

#include <stdio.h>

enum {
    ANSWER_TIMEOUT_MS = 10000
};

enum stage {
    AWAITS_METHOD,
    AWAITS_CLIENTS,
    AWAITS_LABEL,
    AWAITS_DONE,
    IS_RUNNING,
    HAS_SPOKEN /* its last word */
};

struct delegate {
    struct delegate_plan plan;
    const struct delegate_ops *ops;
    void *arg;
    struct stream *stream;
    struct event *deadline; /* for the first answer */
    enum stage stage;
    enum label label;
    uint32_t expected; /* clients; 0 unless the server is ours and has seated us */
    uint32_t present;
    bool is_turned_away;
};

static uint32_t methods_of(const struct impi_key *key)
{
    return (uint32_t)key->has_key << AUTH_KEY | (uint32_t)key->allows_none << AUTH_NONE;
}

static int take_method(struct delegate *delegate, struct error *err)
{
    const struct impi_key *key = &delegate->plan.key;
    uint32_t answer[2];

    if (evbuffer_get_length(delegate->stream->input) < sizeof(answer))
        return 0;
    evbuffer_remove(delegate->stream->input, answer, sizeof(answer));
    delegate->is_turned_away = be32toh(answer[0]) > AUTH_KEY || answer[1] != 0;
    if (delegate->is_turned_away)
        return error_set(err, "what answers there is not an IMPI server");
    /* Only a key that was meant for it goes out. */
    if (be32toh(answer[0]) == AUTH_KEY)
        stream_put(delegate->stream, &(uint64_t){htobe64(key->has_key ? key->key : 0)},
                   sizeof(uint64_t));
    command_send(delegate->stream, COMMAND_IMPI, &delegate->plan.labels.terms->client, 1);
    event_del(delegate->deadline);
    delegate->stage = AWAITS_CLIENTS;
    return 0;
}

static void offer(struct delegate *delegate)
{
    struct buffer *body = buffer_create();

    delegate->stage = delegate->label < LABELS ? AWAITS_LABEL : AWAITS_DONE;
    if (delegate->label < LABELS) {
        buffer_put_u32(body, label_codes[delegate->label]);
        labels_offer(&delegate->plan.labels, delegate->label, body);
    }
    stream_send_frame(delegate->stream, delegate->label < LABELS ? COMMAND_COLL : COMMAND_DONE,
                      body);
    buffer_release(body);
}

static int check_count(const struct delegate *delegate, uint32_t count, struct error *err)
{
    const struct impi_terms *terms = delegate->plan.labels.terms;

    if (count > IMPI_CLIENTS_MAX || count <= terms->client ||
        (terms->clients && count != terms->clients))
        return error_set(err,
                         "the world has %u clients, which does not fit this job's client= or "
                         "clients=. Give every job the same clients=",
                         count);
    return 0;
}

static int take_label(struct delegate *delegate, struct reader *body, struct error *err)
{
    struct labels *labels = &delegate->plan.labels;
    uint32_t code = reader_u32(body);
    uint32_t mask = reader_u32(body);

    /* Another client may have labels of its own. */
    if (delegate->stage == AWAITS_DONE || code < label_codes[delegate->label])
        return 0;
    if (code != label_codes[delegate->label])
        return error_set(err, "the server answers label 0x%x with 0x%x",
                         label_codes[delegate->label], code);
    if ((uint32_t)__builtin_popcount(mask) < labels->client_count)
        return error_set(err, "%s left label 0x%x out of IMPI's start-up",
                         command_absent(labels->client_count, mask).text, code);
    if (labels_take(labels, delegate->label++, body, err) < 0)
        return -1;
    offer(delegate);
    return 0;
}

static int obey(struct delegate *delegate, uint32_t command, struct reader *body, struct error *err)
{
    enum stage stage = delegate->stage;

    if (command == COMMAND_FAIL) {
        const char *why = reader_string(body);

        why =
            why[0] ? why : "the server ends the world, with no reason. See the other jobs' output";
        text_escape(err->text, sizeof(err->text), why, strlen(why));
        delegate->is_turned_away = delegate->expected == 0 && strstr(why, "IMPI_AUTH_KEY");
        delegate->stage = HAS_SPOKEN;
        return -1;
    }
    if (command == COMMAND_WAIT && stage == AWAITS_CLIENTS) {
        delegate->expected = reader_u32(body);
        delegate->present = reader_u32(body);
        return check_count(delegate, delegate->expected, err);
    }
    if (command == COMMAND_IMPI && stage == AWAITS_CLIENTS) {
        delegate->plan.labels.client_count = reader_u32(body);
        offer(delegate);
        return check_count(delegate, delegate->plan.labels.client_count, err);
    }
    if (command == COMMAND_COLL && (stage == AWAITS_LABEL || stage == AWAITS_DONE))
        return take_label(delegate, body, err);
    if (command != COMMAND_DONE || stage != AWAITS_DONE)
        return error_set(err, "the server sent command 0x%08x out of turn", command);
    delegate->stage = IS_RUNNING;
    delegate->ops->agreed(delegate->arg, delegate->plan.labels.atlas);
    return 0;
}

static int digest(struct delegate *delegate, struct error *err)
{
    struct stream *stream = delegate->stream;
    struct reader body;
    uint32_t command = 0;
    int taken = 0;

    if (delegate->stage == AWAITS_METHOD && take_method(delegate, err) < 0)
        return -1;
    while (delegate->stage > AWAITS_METHOD && delegate->stage < HAS_SPOKEN &&
           (taken = stream_take_frame(stream, COMMAND_LENGTH_MAX, &command, &body, err)) != 0) {
        if (taken < 0 || obey(delegate, command, &body, err) < 0)
            return -1;
    }
    /* Once the world runs, the relays notice for themselves if another client goes. */
    if (!stream->ended || delegate->stage >= IS_RUNNING)
        return 0;
    delegate->is_turned_away = delegate->stage <= AWAITS_CLIENTS && delegate->expected == 0;
    if (delegate->stage == AWAITS_METHOD && stream->error)
        return error_set(err, "%s", strerror(stream->error));
    if (delegate->is_turned_away)
        return error_set(err,
                         "it closed the connection, as it does for a wrong key or a taken rank");
    return error_set(
        err, "the server at %s went during start-up; with name=, it was in the job that came first",
        delegate->plan.server.host);
}

static void on_input(void *arg)
{
    struct delegate *delegate = arg;
    struct error err;

    if (delegate->stage == HAS_SPOKEN || digest(delegate, &err) == 0)
        return;
    event_del(delegate->deadline);
    (delegate->is_turned_away ? delegate->ops->stranded : delegate->ops->failed)(delegate->arg,
                                                                                 err.text);
}

static void on_silence(int, short, void *arg)
{
    struct delegate *delegate = arg;

    delegate->stage = HAS_SPOKEN;
    delegate->ops->stranded(delegate->arg, "nothing answers there");
}

struct delegate *delegate_create(struct event_base *base, const struct delegate_plan *plan,
                                 const struct delegate_ops *ops, void *arg, struct error *err)
{
    int fd = net_dial(&plan->server, err);

    if (fd < 0)
        return nullptr;

    struct delegate *delegate = must_allocate(1, sizeof(*delegate));

    net_keep_alive(fd, plan->silence_s);
    *delegate = (struct delegate){
        *plan, ops, arg, .stream = stream_create(base, fd, STREAM_READ_AHEAD, on_input, delegate),
        .deadline = timer_new(base, on_silence, delegate)};
    timer_start(delegate->deadline, ANSWER_TIMEOUT_MS);
    command_send(delegate->stream, COMMAND_AUTH,
                 &(uint32_t){methods_of(&plan->key) | 1U << AUTH_OURS}, 1);
    return delegate;
}

void delegate_destroy(struct delegate *delegate)
{
    if (!delegate)
        return;
    stream_destroy(delegate->stream);
    event_free(delegate->deadline);
    free(delegate->plan.labels.atlas);
    free(delegate);
}

bool delegate_is_seated(const struct delegate *delegate)
{
    return delegate && delegate->expected > 0;
}

bool delegate_is_whole(const struct delegate *delegate)
{
    return delegate && delegate->plan.labels.client_count > 0;
}

void delegate_describe_wait(const struct delegate *delegate, char *out, size_t size)
{
    if (delegate_is_whole(delegate))
        snprintf(out, size, "another client, which has stalled in start-up");
    else if (delegate_is_seated(delegate))
        snprintf(out, size, "%s", command_absent(delegate->expected, delegate->present).text);
    else
        snprintf(out, size,
                 delegate && delegate->stage == AWAITS_CLIENTS ? "the other clients"
                                                               : "the server");
}

void delegate_finish(struct delegate *delegate)
{
    if (delegate->stage == IS_RUNNING)
        command_send(delegate->stream, COMMAND_FINI, nullptr, 0);
}

void delegate_fail(struct delegate *delegate, const char *why)
{
    if (delegate->stage != HAS_SPOKEN && delegate->expected > 0)
        command_send_failure(delegate->stream, why);
    delegate->stage = HAS_SPOKEN;
    event_del(delegate->deadline);
    shutdown(delegate->stream->fd, SHUT_WR);
}
