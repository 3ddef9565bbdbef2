#include "mpi/pmgr/door.h"

#include "common/local.h"
#include "common/loop.h"
#include "mpi/pmgr/tcp.h"
#include "mpi/pmgr/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum {
    READ_AHEAD = 16 * 1024,
    /* With one per rank, the room for callers of unknown owner. The owner's have twice that. */
    SPARE_CALLERS = 64,
    /* The kernel resends a closed socket's last bytes at 0.2, 0.6, 1.4, 3, 6, 13 and 25 s. */
    CLOSED_CALLER_TIMEOUT_MS = 30000,
    BACKLOG_MAX = 4096,
};

struct caller {
    LIST_ENTRY(caller) entry;
    struct door *door;
    struct stream *stream;
    struct event *patience;
    bool over_tcp;
    struct gate_caller who;
    bool holding; /* see server_hold */
};

struct door {
    struct door_parts parts;
    struct event *tcp_calls;
    struct event *unix_calls;
    LIST_HEAD(, caller) callers;
    uint32_t caller_count;
    bool stopped;
};

static const char *node_name(const struct door *door)
{
    return tree_node(door->parts.tree, TREE_SELF)->name;
}

static void stop_holding(struct caller *caller)
{
    if (caller->holding)
        server_release(caller->door->parts.server);
    caller->holding = false;
}

/* Returns its stream, which the caller now owns. */
static struct stream *dismiss(struct caller *caller)
{
    struct stream *stream = caller->stream;

    LIST_REMOVE(caller, entry);
    caller->door->caller_count--;
    stop_holding(caller);
    event_free(caller->patience);
    free(caller);
    return stream;
}

static void hang_up(struct caller *caller)
{
    vault_forget(caller->door->parts.vault, caller->stream->fd);
    stream_destroy(dismiss(caller));
}

/* The step is failing on its account, and it must not see its connection close. */
static void leave_waiting(struct caller *caller)
{
    event_del(caller->patience);
    stream_limit(caller->stream, 0);
    stop_holding(caller);
}

static void let_in(struct caller *caller, uint32_t local)
{
    const struct door_parts *parts = &caller->door->parts;
    bool over_tcp = caller->over_tcp;
    bool closed = caller->who.closed;
    struct stream *stream = dismiss(caller);

    evbuffer_drain(stream->input, WIRE_HELLO_LENGTH);
    server_open(parts->server, local,
                over_tcp ? tcp_client_create(parts->vault, stream, closed)
                         : shm_client_create(parts->shm, stream));
}

/* A caller whose owner is unknown may speak only for the rank whose address it used. */
static bool may_speak(const struct caller *caller, const struct wire_greeting *greeting)
{
    const struct roster_node *node = tree_node(caller->door->parts.tree, TREE_SELF);

    if (caller->who.proof == GATE_OWNER)
        return true;
    if (caller->who.proof == GATE_OLD_ADDRESS && greeting->opening != WIRE_ABORT_RECORD)
        return false;
    return (uint32_t)greeting->rank == node->ranks[caller->who.local];
}

static void act(struct caller *caller, const struct wire_greeting *greeting)
{
    const struct door_parts *parts = &caller->door->parts;
    enum wire_opening hello = caller->over_tcp ? WIRE_HELLO : WIRE_MAILBOX_HELLO;
    uint32_t local = 0;

    if (greeting->opening == WIRE_NOTHING || !may_speak(caller, greeting)) {
        hang_up(caller);
    } else if (greeting->opening != hello && greeting->opening != WIRE_ABORT_RECORD) {
        tree_fail(parts->tree, FAILURE_CAUSE, 1,
                  "a process on %s sent neither a pmgr hello nor an abort, but version %d and "
                  "rank %d. Check that its client library speaks version 8",
                  node_name(caller->door), greeting->code, greeting->rank);
        leave_waiting(caller);
    } else if (!server_claim(parts->server, greeting->rank, &local)) {
        leave_waiting(caller);
    } else if (greeting->opening == hello) {
        let_in(caller, local);
    } else {
        server_abort(parts->server, local, greeting->code, greeting->text, greeting->text_length,
                     caller->who.proof != GATE_OLD_ADDRESS);
        hang_up(caller);
    }
}

static void listen_to(struct caller *caller, enum wire_flow flow)
{
    struct evbuffer *input = caller->stream->input;
    struct wire_greeting greeting =
        wire_parse_greeting(reader_of(evbuffer_pullup(input, -1), evbuffer_get_length(input)),
                            caller->stream->ended ? WIRE_ENDED : flow);

    if (caller->over_tcp)
        tcp_acknowledge(caller->stream);
    if (greeting.opening != WIRE_UNDECIDED)
        act(caller, &greeting);
    else if (greeting.patience_ms > 0 && !caller->who.closed)
        timer_start(caller->patience, greeting.patience_ms);
}

static void on_input(void *caller)
{
    listen_to(caller, WIRE_FLOWING);
}

static void on_patience_over(int, short, void *arg)
{
    struct caller *caller = arg;

    stream_read(caller->stream);
    listen_to(caller, caller->who.closed ? WIRE_ENDED : WIRE_PAUSED);
}

static struct gate_caller check_unix_caller(int fd)
{
    return (struct gate_caller){.proof = local_is_own(fd) ? GATE_OWNER : GATE_STRANGER};
}

static void stop_accepting(struct door *door, const char *why)
{
    tree_fail(door->parts.tree, FAILURE_CAUSE, 1,
              "the agent on %s cannot take another connection: %s. A rank needs only one; "
              "if the node is out of descriptors, ask your admin to raise slurmd's limit",
              node_name(door), why);
    door->stopped = true;
    event_del(door->tcp_calls);
    event_del(door->unix_calls);
}

static void admit(struct door *door, int fd, bool over_tcp)
{
    struct gate_caller who = over_tcp ? gate_check(door->parts.gate, fd) : check_unix_caller(fd);
    bool proven = who.proof != GATE_OLD_ADDRESS;
    uint32_t room = door->parts.local_count + SPARE_CALLERS;

    if (who.proof == GATE_STRANGER || (!proven && door->caller_count >= room)) {
        close(fd);
        return;
    }

    struct caller *caller = must_allocate(1, sizeof(*caller));

    *caller = (struct caller){.door = door, .over_tcp = over_tcp, .who = who};
    caller->stream = stream_create(door->parts.base, fd, READ_AHEAD, on_input, caller);
    caller->patience = timer_new(door->parts.base, on_patience_over, caller);
    LIST_INSERT_HEAD(&door->callers, caller, entry);
    door->caller_count++;
    caller->holding = who.closed && proven;
    if (caller->holding)
        server_hold(door->parts.server);
    if (who.closed)
        timer_start(caller->patience, CLOSED_CALLER_TIMEOUT_MS);
    if (door->caller_count > 2 * room)
        stop_accepting(door, "too many are open");
    if (over_tcp && vault_keep(door->parts.vault, fd) < 0)
        stop_accepting(door, strerror(errno));
    stream_read(caller->stream);
    listen_to(caller, WIRE_FLOWING);
}

static void on_calls(int listener, short, void *arg)
{
    struct door *door = arg;

    /* Bounded, so that a flood from another user cannot keep the agent here. */
    for (unsigned count = 0; count < BACKLOG_MAX && !door->stopped; count++) {
        int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED)
                stop_accepting(door, strerror(errno));
            return;
        }
        admit(door, fd, listener != door->parts.unix_listener);
    }
}

void door_poll(struct door *door)
{
    on_calls(gate_listener(door->parts.gate), EV_READ, door);
    on_calls(door->parts.unix_listener, EV_READ, door);
    for (struct caller *caller = LIST_FIRST(&door->callers), *next = nullptr; caller;
         caller = next) {
        size_t before = evbuffer_get_length(caller->stream->input);
        bool ended = caller->stream->ended;

        next = LIST_NEXT(caller, entry);
        stream_read(caller->stream);
        if (evbuffer_get_length(caller->stream->input) > before || caller->stream->ended != ended)
            listen_to(caller, WIRE_FLOWING);
    }
}

struct door *door_create(const struct door_parts *parts)
{
    struct door *door = must_allocate(1, sizeof(*door));

    door->parts = *parts;
    LIST_INIT(&door->callers);
    door->tcp_calls = watch_readable(parts->base, gate_listener(parts->gate), on_calls, door);
    door->unix_calls = watch_readable(parts->base, parts->unix_listener, on_calls, door);
    return door;
}

void door_destroy(struct door *door)
{
    if (!door)
        return;
    for (struct caller *caller = LIST_FIRST(&door->callers), *next = nullptr; caller;
         caller = next) {
        next = LIST_NEXT(caller, entry);
        stream_destroy(dismiss(caller));
    }
    event_free(door->tcp_calls);
    event_free(door->unix_calls);
    free(door);
}
