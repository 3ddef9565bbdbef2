#include "mpi/impi/startup/server.h"

#include "common/loop.h"
#include "common/net.h"
#include "common/text.h"
#include "mpi/impi/startup/command.h"

#include <endian.h>
#include <errno.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

enum {
    CALLERS_MAX = 256, /* that have yet to say which client they are */
    GREETING_MAX = 64,
    GREETING_TIMEOUT_MS = 30000,
    NAMING_TIMEOUT_MS = 500,  /* for a caller with a wrong key to say who it is */
    RETRY_PATIENCE_MS = 5000, /* for the right caller to come after such a one */
    EXCHANGE_TIMEOUT_MS = 60000
};

enum stage {
    AWAITS_AUTH,
    AWAITS_KEY,
    AWAITS_RANK,
    IS_SEATED,
    HAS_FINISHED
};

struct guest {
    struct impi_server *server;
    struct stream *stream;
    struct event *deadline;
    char address[64];
    enum stage stage;
    bool is_ours;
    const char *flaw; /* in its credentials */
    uint32_t rank;

    /* What it has sent, and waits to have answered. */
    bool is_done;
    struct buffer *contribution;
    uint32_t label;
    struct guest *prev, *next;
};

struct impi_server {
    struct event_base *base;
    struct impi_server_terms terms;
    impi_server_over *over;
    void *arg;
    struct event *listener;
    struct event *deadline;
    struct event *patience;
    struct event *review;
    struct error refusal; /* the last */
    struct guest *callers;
    unsigned caller_count;
    struct guest *clients[IMPI_CLIENTS_MAX];
    uint32_t seated; /* a mask */
    bool has_started;
    bool is_over;
};

#define FOR_EACH_CLIENT(it, server)                                                                \
    for (struct guest * *(it) = (server)->clients;                                                 \
         (it) < (server)->clients + (server)->terms.clients; (it)++)

struct command_absent command_absent(uint32_t count, uint32_t mask)
{
    struct command_absent absent;
    uint32_t ranks[IMPI_CLIENTS_MAX] = {};
    char list[96];
    size_t missing = 0;

    for (uint32_t rank = 0; rank < MIN(count, IMPI_CLIENTS_MAX); rank++) {
        if (!(mask >> rank & 1))
            ranks[missing++] = rank;
    }
    text_format_ranks(list, sizeof(list), ranks, missing);
    snprintf(absent.text, sizeof(absent.text), "client%s %s", missing == 1 ? "" : "s", list);
    return absent;
}

static bool is_full(const struct impi_server *server)
{
    return (uint32_t)__builtin_popcount(server->seated) == server->terms.clients;
}

static void dismiss(struct guest *guest)
{
    struct impi_server *server = guest->server;

    if (guest->stage < IS_SEATED) {
        DL_DELETE(server->callers, guest);
        server->caller_count--;
    } else {
        server->clients[guest->rank] = nullptr;
    }
    stream_destroy(guest->stream);
    event_free(guest->deadline);
    buffer_release(guest->contribution);
    free(guest);
}

static void end(struct impi_server *server, const struct error *failure)
{
    if (server->is_over)
        return;
    server->is_over = true;
    FOR_EACH_CLIENT (it, server) {
        if (*it && (*it)->is_ours && failure)
            command_send_failure((*it)->stream, failure->text);
    }
    timer_soon(server->review);
    server->over(server->arg, failure);
}

void impi_server_fail(struct impi_server *server, const char *format, ...)
{
    struct error failure;
    va_list args;

    va_start(args, format);
    vsnprintf(failure.text, sizeof(failure.text), format, args);
    va_end(args);
    end(server, &failure);
}

/* Were the others ended at once, a mistyped key could not be tried again. */
static void refuse(struct guest *guest, bool has_rank)
{
    struct impi_server *server = guest->server;
    char who[32] = "a caller";

    if (has_rank)
        snprintf(who, sizeof(who), "client %u", guest->rank);
    error_set(&server->refusal, "%s at %s %s; give it the server's IMPI_AUTH_KEY", who,
              guest->address, guest->flaw);
    if (guest->is_ours)
        command_send_failure(guest->stream, server->refusal.text);
    if (!server->terms.ignores_strangers && !is_full(server) && !timer_running(server->patience))
        timer_start(server->patience, RETRY_PATIENCE_MS);
}

static void on_greeting_timeout(int, short, void *arg)
{
    struct guest *guest = arg;

    if (guest->flaw)
        refuse(guest, false);
    dismiss(guest);
}

static void on_patience_over(int, short, void *arg)
{
    struct impi_server *server = arg;

    impi_server_fail(server, "%s", server->refusal.text);
}

static void on_deadline(int, short, void *arg)
{
    struct impi_server *server = arg;
    uint32_t waiting = 0;

    FOR_EACH_CLIENT (it, server)
        waiting |= *it && ((*it)->is_done || (*it)->contribution) ? 1U << (*it)->rank : 0;
    if (is_full(server))
        impi_server_fail(server,
                         "%s came, but then stalled in IMPI's start-up; see that job's output",
                         command_absent(server->terms.clients, waiting).text);
    else
        impi_server_fail(
            server,
            "%s did not come within %u s. Start it sooner, or give the server a longer --timeout",
            command_absent(server->terms.clients, server->seated).text, server->terms.timeout_s);
}

static void choose_method(struct guest *guest, uint32_t offered)
{
    const struct impi_key *key = &guest->server->terms.key;
    bool uses_key = key->has_key && offered >> AUTH_KEY & 1;
    const uint32_t answer[] = {htobe32(uses_key ? AUTH_KEY : AUTH_NONE), 0};

    guest->is_ours = offered >> AUTH_OURS & 1;
    guest->stage = uses_key ? AWAITS_KEY : AWAITS_RANK;
    if (!uses_key && !(key->allows_none && offered >> AUTH_NONE & 1))
        guest->flaw = key->has_key ? "offered no key" : "wants a key, where the server has none";
    /* Only one of ours would go on to say who it is. */
    if (guest->flaw && !guest->is_ours) {
        timer_start(guest->deadline, 0);
        return;
    }
    stream_put(guest->stream, answer, sizeof(answer));
    stream_flush(guest->stream);
}

static bool take_key(struct guest *guest)
{
    uint64_t key = 0;

    if (evbuffer_get_length(guest->stream->input) < sizeof(key))
        return false;
    evbuffer_remove(guest->stream->input, &key, sizeof(key));
    guest->stage = AWAITS_RANK;
    if (be64toh(key) != guest->server->terms.key.key) {
        guest->flaw = "gave a wrong key";
        timer_start(guest->deadline, NAMING_TIMEOUT_MS);
    }
    return true;
}

/* Returns false if the caller is to go. */
static bool seat(struct guest *guest)
{
    struct impi_server *server = guest->server;
    uint32_t count = server->terms.clients;
    struct error why;

    if (guest->flaw) {
        refuse(guest, true);
        return false;
    }
    if (guest->rank >= count || server->seated >> guest->rank & 1) {
        error_set(
            &why,
            "a job at %s claims to be client %u, %s. Give each job its own client=, from 0 to %u",
            guest->address, guest->rank,
            guest->rank >= count ? "which there is not" : "which is taken", count - 1);
        if (guest->is_ours)
            command_send_failure(guest->stream, why.text);
        /* A world that is whole has no doubt about who belongs. */
        if (!is_full(server))
            end(server, &why);
        return false;
    }
    DL_DELETE(server->callers, guest);
    server->caller_count--;
    event_del(guest->deadline);
    guest->stage = IS_SEATED;
    server->clients[guest->rank] = guest;
    server->seated |= 1U << guest->rank;
    FOR_EACH_CLIENT (it, server) {
        if (*it && (*it)->is_ours)
            command_send((*it)->stream, COMMAND_WAIT, (const uint32_t[]){count, server->seated}, 2);
        if (is_full(server))
            command_send((*it)->stream, COMMAND_IMPI, &count, 1);
    }
    if (is_full(server)) {
        event_del(server->patience);
        timer_start(server->deadline,
                    server->terms.timeout_s
                        ? (uint32_t)MIN(server->terms.timeout_s * 1000ULL, EXCHANGE_TIMEOUT_MS)
                        : EXCHANGE_TIMEOUT_MS);
    }
    return true;
}

/* Returns false if the caller is to go. The answers to AUTH, and the key, have no header. */
static bool greet(struct guest *guest)
{
    struct evbuffer *input = guest->stream->input;
    uint32_t words[3];

    while (guest->stage < IS_SEATED) {
        if (guest->stage == AWAITS_KEY && !take_key(guest))
            break;
        if (evbuffer_get_length(input) < sizeof(words))
            break;
        evbuffer_remove(input, words, sizeof(words));
        if (be32toh(words[0]) != (guest->stage == AWAITS_AUTH ? COMMAND_AUTH : COMMAND_IMPI) ||
            be32toh(words[1]) != sizeof(uint32_t))
            return false;
        guest->rank = be32toh(words[2]);
        if (guest->stage == AWAITS_AUTH)
            choose_method(guest, guest->rank);
        else if (!seat(guest))
            return false;
    }
    if (guest->stage < IS_SEATED && guest->stream->ended && guest->flaw)
        refuse(guest, false);
    return guest->stage >= IS_SEATED || !guest->stream->ended;
}

static bool obey(struct guest *guest, uint32_t command, struct reader *body)
{
    struct impi_server *server = guest->server;
    char why[ERROR_TEXT_MAX];

    if (command == COMMAND_FAIL && guest->is_ours) {
        const char *text = reader_string(body);

        text_escape(why, sizeof(why), text, strlen(text));
        impi_server_fail(server, "client %u at %s failed: %s", guest->rank, guest->address, why);
    } else if (command == COMMAND_COLL && !server->has_started) {
        guest->label = reader_u32(body);
        guest->contribution = buffer_create();
        buffer_put(guest->contribution, body->next, body->left);
        return !body->overrun;
    } else if (command == COMMAND_DONE && !server->has_started) {
        guest->is_done = true;
    } else if (command == COMMAND_FINI && server->has_started) {
        guest->stage = HAS_FINISHED;
    } else {
        return false;
    }
    return true;
}

static void listen_to(struct guest *guest)
{
    struct impi_server *server = guest->server;
    struct error err;
    struct reader body;
    uint32_t command = 0;
    int taken = 0;

    while (guest->stage == IS_SEATED && !guest->is_done && !guest->contribution &&
           !server->is_over &&
           (taken = stream_take_frame(guest->stream, COMMAND_LENGTH_MAX, &command, &body, &err)) !=
               0) {
        if (taken < 0 || !obey(guest, command, &body))
            impi_server_fail(
                server,
                "client %u at %s sent a command that is oversized, malformed or out of "
                "turn (0x%08x)",
                guest->rank, guest->address, command);
    }
    if (guest->stage == IS_SEATED && guest->stream->ended)
        impi_server_fail(server, "client %u at %s is gone (%s); see that job's output", guest->rank,
                         guest->address,
                         guest->stream->error ? strerror(guest->stream->error)
                                              : "it closed its connection before it finished");
}

/* A client may leave a label out, which shows once it has sent a later one. */
static bool answer_round(struct impi_server *server)
{
    uint32_t label = UINT32_MAX;
    uint32_t mask = 0;

    FOR_EACH_CLIENT (it, server) {
        if (!*it || (!(*it)->is_done && !(*it)->contribution))
            return false;
        label = (*it)->contribution ? MIN(label, (*it)->label) : label;
    }

    struct buffer *joined = buffer_create();

    buffer_extend(joined, 2 * sizeof(uint32_t));
    FOR_EACH_CLIENT (it, server) {
        if (!(*it)->contribution || (*it)->label != label)
            continue;
        mask |= 1U << (*it)->rank;
        buffer_put(joined, (*it)->contribution->data, (*it)->contribution->length);
        buffer_release((*it)->contribution);
        (*it)->contribution = nullptr;
    }
    memcpy(joined->data, (const uint32_t[]){htobe32(label), htobe32(mask)}, 2 * sizeof(uint32_t));
    server->has_started = mask == 0;
    joined->length *= mask != 0;
    FOR_EACH_CLIENT (it, server) {
        stream_send_frame((*it)->stream, mask ? COMMAND_COLL : COMMAND_DONE, joined);
        (*it)->is_done &= mask != 0;
    }
    buffer_release(joined);
    if (server->has_started)
        event_del(server->deadline);
    return true;
}

static void close_doors(struct impi_server *server)
{
    watch_close(server->listener);
    server->listener = nullptr;
    while (server->callers)
        dismiss(server->callers); /* NOLINT(clang-analyzer-unix.Malloc): it unlinks it */
    FOR_EACH_CLIENT (it, server) {
        if (*it)
            dismiss(*it);
    }
}

static void on_review(int, short, void *arg)
{
    struct impi_server *server = arg;
    uint32_t finished = 0;

    do {
        FOR_EACH_CLIENT (it, server) {
            if (*it)
                listen_to(*it);
        }
    } while (!server->is_over && answer_round(server));
    FOR_EACH_CLIENT (it, server)
        finished += *it && (*it)->stage == HAS_FINISHED;
    if (finished == server->terms.clients)
        end(server, nullptr);
    if (server->is_over)
        close_doors(server);
}

static void on_input(void *arg)
{
    struct guest *guest = arg;

    timer_soon(guest->server->review);
    if (guest->server->is_over)
        return;
    if (!greet(guest))
        dismiss(guest);
    else if (guest->stage < IS_SEATED)
        stream_limit(guest->stream, GREETING_MAX);
}

static void on_caller(int listener, short, void *arg)
{
    struct impi_server *server = arg;
    struct sockaddr_storage from;
    socklen_t length = sizeof(from);
    int fd = accept4(listener, (struct sockaddr *)&from, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    char address[64] = "?";

    if (fd < 0 && (errno == EMFILE || errno == ENFILE) && server->callers) {
        dismiss(server->callers);
    } else if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        struct error why;

        error_set(&why, "the server cannot take a call: %m. Raise ulimit -n");
        end(server, &why);
    }
    if (fd < 0)
        return;
    if (server->caller_count == CALLERS_MAX)
        dismiss(server->callers);

    struct guest *guest = must_allocate(1, sizeof(*guest));

    getnameinfo((struct sockaddr *)&from, length, address, sizeof(address), nullptr, 0,
                NI_NUMERICHOST);
    TEXT_APPEND(guest->address, "%s", address + (strncmp(address, "::ffff:", 7) == 0 ? 7 : 0));
    net_keep_alive(fd, server->terms.silence_s);
    guest->server = server;
    guest->stream = stream_create(server->base, fd, GREETING_MAX, on_input, guest);
    guest->deadline = timer_new(server->base, on_greeting_timeout, guest);
    timer_start(guest->deadline, GREETING_TIMEOUT_MS);
    DL_APPEND(server->callers, guest); /* NOLINT(clang-analyzer-unix.Malloc) */
    server->caller_count++;
}

struct impi_server *impi_server_create(struct event_base *base, int listener,
                                       const struct impi_server_terms *terms,
                                       impi_server_over *over, void *arg)
{
    struct impi_server *server = must_allocate(1, sizeof(*server));

    *server = (struct impi_server){base,
                                   *terms,
                                   over,
                                   arg,
                                   .listener = watch_readable(base, listener, on_caller, server),
                                   .deadline = timer_new(base, on_deadline, server),
                                   .patience = timer_new(base, on_patience_over, server),
                                   .review = timer_new(base, on_review, server)};
    if (terms->timeout_s > 0)
        timer_start(server->deadline, (uint32_t)MIN(terms->timeout_s * 1000ULL, UINT32_MAX));
    return server;
}

void impi_server_destroy(struct impi_server *server)
{
    if (!server)
        return;
    close_doors(server);
    event_free(server->deadline);
    event_free(server->patience);
    event_free(server->review);
    free(server);
}
