#include "mpi/pmgr/server.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/coll/fate.h"
#include "mpi/pmgr/wire.h"

#include <stdio.h>
#include <sys/param.h>

/*
 * A connection's end and its task's exit are reported apart, in either order. Whichever comes first
 * waits this long for the other. slurmstepd can sit on an exit for 100 ms.
 */
enum {
    GRACE_MS = 400
};

struct member {
    struct server *server;
    uint32_t local;
    STAILQ_HEAD(, client) clients; /* the current one first; the rest are later programs */
    struct fate fate;
    uint32_t requests; /* collectives in this epoch */
    struct wire_request request;
    size_t reserved; /* of the node's allowance for input */
    struct event *grace;
    bool grace_over;
    bool done; /* it has left for good, or has failed the step */
};

struct server {
    struct tree *tree;
    struct coll *coll;
    void (*changed)(void *arg);
    void *arg;
    struct event *resume;
    struct member *members;
    uint32_t local_count;
    uint32_t done_count;
    unsigned holds;
    size_t reserved;
};

static uint32_t rank_of(const struct member *member)
{
    return tree_node(member->server->tree, TREE_SELF)->ranks[member->local];
}

static uint32_t rank_count(const struct member *member)
{
    return tree_shape(member->server->tree)->ranks;
}

static void retire(struct member *member)
{
    struct server *server = member->server;

    if (member->done)
        return;
    member->done = true;
    server->done_count++;
    server->changed(server->arg);
}

/* Its connections stay open: a client that is cut off carries on without its data. */
static void fail(struct member *member, const struct failure *failure)
{
    fate_report(member->server->tree, member->local, failure);
    retire(member);
}

static void refuse(struct member *member, const char *why)
{
    struct failure failure = {.kind = FAILURE_CAUSE, .exit_code = 1};

    error_set(&failure.why, "%s", why);
    fail(member, &failure);
}

static void restart_grace(struct member *member)
{
    member->grace_over = false;
    event_del(member->grace);
}

static bool wait_out_grace(struct member *member)
{
    if (!member->grace_over && !timer_running(member->grace))
        timer_start(member->grace, GRACE_MS);
    return member->grace_over;
}

/* Can we be sure that nothing more will come from this client? */
static bool has_vanished(struct member *member, const struct client *client)
{
    if (member->server->holds > 0 || (client->will_end && !client->ended))
        return false;
    if (client->ended && member->fate.exited)
        return true;
    return (client->ended || member->fate.exited) && wait_out_grace(member);
}

static void end_epoch(struct member *member, const char *how)
{
    struct client *client = STAILQ_FIRST(&member->clients);

    STAILQ_REMOVE_HEAD(&member->clients, entry);
    client->ops->destroy(client, true);
    coll_leave(member->server->coll, member->local, false, how);
    member->requests = 0;
    restart_grace(member);
    client = STAILQ_FIRST(&member->clients);
    if (client && client->ops->start)
        client->ops->start(client, member->local);
}

static void depart(struct member *member)
{
    coll_leave(member->server->coll, member->local, true, fate_describe(&member->fate).text);
    retire(member);
}

/* The client has nothing whole to say. Returns true if its epoch has ended. */
static bool judge_silence(struct member *member, struct client *client)
{
    bool mid_request = evbuffer_get_length(client->input) > 0;
    bool awaits_reply = client->entered &&
                        wire_has_reply(&member->request.call, rank_count(member), rank_of(member));
    struct failure failure;

    /* One that ran ahead is judged once its requests are used up. */
    if (client->entered && !awaits_reply)
        return false;
    if (!has_vanished(member, client)) {
        if (STAILQ_NEXT(client, entry) && !client->ended && !client->will_end && !mid_request &&
            wait_out_grace(member))
            refuse(member, "opened pmgr from two processes at once. Run one pmgr program at a "
                           "time in each rank");
        return false;
    }
    if (fate_judge_open(&member->fate, awaits_reply ? &member->request.call : nullptr, mid_request,
                        &failure)) {
        fail(member, &failure);
        return false;
    }
    if (!client->ended) {
        depart(member);
        return false;
    }

    struct fate_label how = fate_describe(&member->fate);
    char text[sizeof(how.text) + 32];

    snprintf(text, sizeof(text), "%s without pmgr_close", how.text);
    end_epoch(member, text);
    return true;
}

/* Keeps ranks that disagree about a collective from each sending the most that one may. */
static bool reserve_input(struct member *member)
{
    struct server *server = member->server;
    struct error err;

    server->reserved += member->request.input_length - member->reserved;
    member->reserved = member->request.input_length;
    if (server->reserved <= PATTERN_POOL_MAX)
        return true;
    error_set(&err,
              "called %s, which takes its node past the limit of %d MiB for one collective. "
              "Send the data in pieces",
              pattern_label(&member->request.call).text, PATTERN_POOL_MAX >> 20);
    refuse(member, err.text);
    return false;
}

static void enter(struct member *member, struct client *client)
{
    const struct wire_request *request = &member->request;
    size_t length = request->header_length + request->input_length;
    const uint8_t *bytes = must_have(evbuffer_pullup(client->input, (ssize_t)length));

    fate_note_call(&member->fate, &request->call, member->requests++);
    restart_grace(member);
    client->entered = true;
    coll_enter(member->server->coll, member->local, &request->call, bytes + request->header_length,
               request->input_length);
    evbuffer_drain(client->input, length);
    client->ops->expect(client, 0);
}

/* Act on the client's next request. Returns true if there may be more to do. */
static bool take_request(struct member *member, struct client *client)
{
    const struct wire_sender sender = {rank_of(member), rank_count(member), client->uses_mailbox};
    struct wire_request *request = &member->request;
    int32_t header[WIRE_HEADER_WORDS];
    size_t held = evbuffer_get_length(client->input);
    struct error err;

    evbuffer_copyout(client->input, header, sizeof(header));
    int parsed =
        wire_parse_request(reader_of(header, MIN(held, sizeof(header))), &sender, request, &err);
    if (parsed < 0) {
        refuse(member, err.text);
        return false;
    }
    if (!reserve_input(member))
        return false;
    if (held < request->header_length + request->input_length) {
        client->ops->expect(client, request->header_length + request->input_length);
        return judge_silence(member, client);
    }
    if (request->op >= WIRE_BARRIER) {
        enter(member, client);
        /* On a single node it may be over already; then on_resume takes the next one. */
        return client->entered;
    }
    evbuffer_drain(client->input, request->header_length);
    if (request->op == WIRE_CLOSE)
        end_epoch(member, "called pmgr_close");
    else if (request->op == WIRE_ABORT)
        server_abort(member->server, member->local, request->code, nullptr, 0, true);
    return true;
}

static void advance(struct member *member)
{
    struct failure failure;
    bool more = true;

    while (more && !member->done && !STAILQ_EMPTY(&member->clients)) {
        struct client *client = STAILQ_FIRST(&member->clients);

        more = client->entered ? judge_silence(member, client) : take_request(member, client);
    }
    if (member->done || !member->fate.exited || member->server->holds > 0)
        return;

    bool closed = STAILQ_EMPTY(&member->clients);

    if (fate_judge_exit(&member->fate, closed, &failure))
        fail(member, &failure);
    else if (closed)
        depart(member);
}

static void poll_member(struct member *member)
{
    struct client *client = STAILQ_FIRST(&member->clients);

    if (client)
        client->ops->poll(client);
    advance(member);
}

static void on_grace_over(int, short, void *arg)
{
    struct member *member = arg;

    member->grace_over = true;
    poll_member(member);
}

static void on_resume(int, short, void *arg)
{
    struct server *server = arg;

    for (uint32_t local = 0; local < server->local_count; local++)
        advance(&server->members[local]);
}

static void on_poll(void *arg)
{
    struct server *server = arg;

    for (uint32_t local = 0; local < server->local_count; local++)
        poll_member(&server->members[local]);
}

static void on_complete(void *arg, enum pattern_kind kind, struct buffer *result,
                        const struct span *spans)
{
    struct server *server = arg;

    for (uint32_t local = 0; local < server->local_count; local++) {
        struct member *member = &server->members[local];
        struct client *client = STAILQ_FIRST(&member->clients);

        client->entered = false;
        member->reserved = 0;
        if (wire_has_reply(&member->request.call, rank_count(member), rank_of(member)))
            client->ops->reply(client, kind, result, spans[local]);
    }
    server->reserved = 0;
    timer_soon(server->resume);
}

bool server_claim(struct server *server, int32_t rank, uint32_t *local)
{
    struct roster *roster = tree_roster(server->tree);
    const struct roster_seat *seat = roster_find(roster, (uint32_t)rank);

    if (seat && roster_node(roster, seat->node)->via == TREE_SELF) {
        *local = seat->local;
        return true;
    }
    tree_fail(server->tree, FAILURE_CAUSE, 1,
              "a process on %s claimed to be rank %d, which does not run there. "
              "Leave MPIRUN_RANK as srun sets it",
              tree_node(server->tree, TREE_SELF)->name, rank);
    return false;
}

void server_open(struct server *server, uint32_t local, struct client *client)
{
    struct member *member = &server->members[local];

    client->member = member;
    member->fate.opened = true;
    STAILQ_INSERT_TAIL(&member->clients, client, entry);
    if (client == STAILQ_FIRST(&member->clients) && client->ops->start)
        client->ops->start(client, local);
    server_input(client);
}

void server_input(struct client *client)
{
    struct member *member = client->member;

    if (client == STAILQ_FIRST(&member->clients))
        restart_grace(member);
    advance(member);
}

void server_abort(struct server *server, uint32_t local, int32_t code, const uint8_t *text,
                  size_t length, bool proven)
{
    struct member *member = &server->members[local];
    struct failure failure = fate_abort(code, text, length);

    /* MVAPICH negates the code that was given to MPI_Abort. */
    failure.exit_code = (uint8_t)llabs(code);

    if (proven)
        fail(member, &failure);
    else
        fate_note_unproven_abort(&member->fate, &failure);
}

void server_exited(struct server *server, uint32_t local, int status)
{
    struct member *member = &server->members[local];

    member->fate.exited = true;
    member->fate.status = status;
    restart_grace(member);
    poll_member(member);
}

void server_hold(struct server *server)
{
    server->holds++;
}

void server_release(struct server *server)
{
    if (--server->holds == 0)
        timer_soon(server->resume);
}

bool server_is_done(const struct server *server)
{
    return server->done_count == server->local_count;
}

struct server *server_create(struct event_base *base, struct tree *tree, struct coll *coll,
                             uint32_t local_count, void (*changed)(void *arg), void *arg)
{
    static const struct coll_ops ops = {on_complete, on_poll};
    struct server *server = must_allocate(1, sizeof(*server));

    *server = (struct server){.tree = tree, .coll = coll, .changed = changed, .arg = arg};
    server->resume = timer_new(base, on_resume, server);
    server->local_count = local_count;
    server->members = must_allocate(local_count, sizeof(*server->members));
    for (uint32_t local = 0; local < local_count; local++) {
        struct member *member = &server->members[local];

        member->server = server;
        member->local = local;
        member->grace = timer_new(base, on_grace_over, member);
        STAILQ_INIT(&member->clients);
    }
    coll_serve(coll, PATTERN_BARRIER, PATTERN_AGGREGATE, &ops, server);
    return server;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    for (uint32_t local = 0; local < server->local_count; local++) {
        struct member *member = &server->members[local];

        while (!STAILQ_EMPTY(&member->clients)) {
            struct client *client = STAILQ_FIRST(&member->clients);

            STAILQ_REMOVE_HEAD(&member->clients, entry);
            client->ops->destroy(client, false);
        }
        fate_clear(&member->fate);
        event_free(member->grace);
    }
    event_free(server->resume);
    free(server->members);
    free(server);
}
