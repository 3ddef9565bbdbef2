/*
 * libpmix shows a fence only once all of a node's ranks are in it. So PMIx_Init is made a
 * collective too, though one that holds nobody up: it tells which ranks are missing, or have gone,
 * at start-up.
 */
#include "mpi/pmix/liaison.h"

#include "common/array.h"
#include "common/local.h"
#include "common/loop.h"
#include "common/net.h"
#include "common/stream.h"
#include "common/text.h"
#include "mpi/coll/fate.h"
#include "mpi/pmix/parley.h"
#include "mpi/spawn/request.h"
#include "mpi/world/helper.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum {
    PARTING_TIMEOUT_MS = 2000
};

struct liaison {
    struct world *world;
    int listener;
    uint16_t port;
    struct event *first_call;
    bool is_wanted;
    bool is_early;                  /* the ranks wait for it */
    struct buffer *store_variables; /* nullptr until the host is ready */
    pid_t host;                     /* 0 until it is started, and -1 if it is gone */
    struct stream *stream;          /* while it runs */
    bool *is_open;                  /* by local rank */
    struct buffer **letters;        /* letters that came before the host */
    size_t letter_count;
};

static void fail(struct liaison *liaison, const char *why)
{
    const struct roster_node *self = tree_node(liaison->world->tree, TREE_SELF);

    tree_fail(liaison->world->tree, FAILURE_CAUSE, 1, "the PMIx server of %s %s",
              roster_label_ranks(self->name, self->ranks, self->rank_count).text, why);
}

static bool hear_of_rank(struct liaison *liaison, enum parley_type type, struct reader *body)
{
    struct world *world = liaison->world;
    uint32_t local = reader_u32(body);

    if (local >= world->local_count)
        return false;
    if (type == PARLEY_ABORTED) {
        int32_t code = (int32_t)reader_u32(body);
        const char *text = reader_string(body);
        const struct failure failure = fate_abort(code, (const uint8_t *)text, strlen(text));

        fate_report(world->tree, local, &failure);
        return true;
    }
    if (liaison->is_open[local])
        coll_leave(world->coll, local, false,
                   type == PARLEY_JOINED ? "began another program without PMIx_Finalize"
                                         : "called PMIx_Finalize");
    liaison->is_open[local] = type == PARLEY_JOINED;
    if (type == PARLEY_JOINED) {
        world->tasks[local].owes_init = false;
        world->boots(world->arg, local);
        stopwatch_mark(world->stopwatch, STOPWATCH_CALLED);
        coll_enter(world->coll, local, &(struct pattern_call){.kind = PATTERN_PMIX_INIT}, nullptr,
                   0);
    }
    return true;
}

static bool hear(struct liaison *liaison, enum parley_type type, struct reader *body)
{
    struct world *world = liaison->world;
    struct letter letter;

    switch (type) {
    case PARLEY_READY:
        if (liaison->store_variables)
            return false;
        liaison->store_variables = buffer_create();
        buffer_put(liaison->store_variables, body->next, body->left);
        world->changed(world->arg);
        return true;
    case PARLEY_JOINED:
    case PARLEY_FINALIZED:
    case PARLEY_ABORTED:
        return hear_of_rank(liaison, type, body);
    case PARLEY_FENCE:
        for (uint32_t local = 0; local < world->local_count; local++)
            coll_enter(world->coll, local, &(struct pattern_call){.kind = PATTERN_PMIX_FENCE},
                       body->next, local == 0 ? body->left : 0);
        return true;
    case PARLEY_LETTER:
        return letter_decode(body, &letter) &&
               (letter.box == POST_SPAWN ? spawn_request(world, letter)
                                         : post_send(world->post, &letter));
    case PARLEY_TROUBLE:
        fail(liaison, reader_string(body));
        return true;
    default:
        return false;
    }
}

static int dismiss_host(struct liaison *liaison)
{
    pid_t host = liaison->host;

    stream_destroy(liaison->stream);
    liaison->stream = nullptr;
    liaison->host = -1;
    return helper_collect(host, PARTING_TIMEOUT_MS);
}

static void on_host(void *arg)
{
    struct liaison *liaison = arg;
    struct reader body;
    struct error err;
    char fate[64];
    uint32_t type = 0;
    int taken = 0;

    while ((taken = stream_take_frame(liaison->stream, MESSAGE_LENGTH_MAX, &type, &body, &err)) >
               0 &&
           hear(liaison, type, &body))
        continue;
    if (taken == 0 && !liaison->stream->ended)
        return;
    text_format_status(fate, sizeof(fate), dismiss_host(liaison));
    error_set(&err, "%s. Check the step's memory, then run it again", fate);
    fail(liaison, err.text);
    liaison->world->changed(liaison->world->arg);
}

static void send_setup(struct liaison *liaison)
{
    const struct world *world = liaison->world;
    struct buffer *body = buffer_create();

    buffer_put_u32(body, world->job);
    buffer_put_u32(body, world->step);
    buffer_put_u32(body, world->origin.applications);
    buffer_put_u32(body, world->origin.has_parent);
    buffer_put_u32(body, world->origin.parent.step);
    buffer_put_u32(body, world->origin.parent.rank);
    buffer_put_string(body, world->scratch);
    buffer_put_u32(body, world->layout->ranks);
    buffer_put_u32(body, world->firm_timeout_s);
    buffer_put_bytes(body, world->seats->data, world->seats->length);
    buffer_put_u32(body, (uint32_t)(world_node(world) - world->layout->nodes));
    buffer_put_u32(body, liaison->is_early);
    for (uint32_t local = 0; local < world->local_count; local++)
        buffer_put_u32(body, world_application(world, local));
    stream_send_frame(liaison->stream, PARLEY_SETUP, body);
    buffer_release(body);
}

static void start_host(struct liaison *liaison)
{
    struct error err;
    struct error why;
    int pair[2];

    must_succeed(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
    liaison->host = helper_start("rigging-pmix", liaison->world->name.text,
                                 (const int[]){pair[1], liaison->listener}, 2, &err);
    close(pair[1]);
    if (liaison->host < 0) {
        close(pair[0]);
        error_set(&why, "is missing: %.1400s", err.text);
        fail(liaison, why.text);
        return;
    }
    evutil_make_socket_nonblocking(pair[0]);
    liaison->stream =
        stream_create(liaison->world->base, pair[0], STREAM_READ_AHEAD, on_host, liaison);
    send_setup(liaison);
    for (size_t i = 0; i < liaison->letter_count; i++)
        stream_send_frame(liaison->stream, PARLEY_LETTER, liaison->letters[i]);
}

void liaison_resume(struct liaison *liaison)
{
    struct world *world = liaison->world;

    /* Before the goodbye that srun waits for: a step that lingers holds up the job's next one. */
    if (world->is_released && liaison->stream)
        dismiss_host(liaison);
    if (liaison->is_wanted && liaison->host == 0 && world->started_count == world->local_count &&
        !topology_is_awaited(world->topology) && world_layout(world))
        start_host(liaison);
}

static void want_host(int, short, void *arg)
{
    struct liaison *liaison = arg;
    struct world *world = liaison->world;

    event_del(liaison->first_call);
    for (uint32_t local = 0; !liaison->is_wanted && local < world->local_count; local++) {
        if (topology_offer(world->topology, world->tasks[local].pid))
            break;
    }
    liaison->is_wanted = true;
    liaison_resume(liaison);
}

void liaison_start_early(struct liaison *liaison)
{
    event_del(liaison->first_call);
    liaison->is_wanted = liaison->is_early = true;
    liaison_resume(liaison);
}

bool liaison_is_awaited(const struct liaison *liaison)
{
    return liaison->is_early && !liaison->store_variables;
}

static bool on_letter(void *arg, struct letter *letter)
{
    struct liaison *liaison = arg;
    struct buffer *message = letter_encode(letter);

    if (liaison->host == 0) {
        liaison->letters =
            must_grow(liaison->letters, liaison->letter_count, sizeof(struct buffer *));
        liaison->letters[liaison->letter_count++] = message;
        return true;
    }
    if (liaison->stream)
        stream_send_frame(liaison->stream, PARLEY_LETTER, message);
    buffer_release(message);
    return true;
}

static bool on_gone(void *arg, int link, struct reader *body)
{
    struct liaison *liaison = arg;
    struct buffer *step = buffer_create();

    buffer_put_u32(step, reader_u32(body));
    tree_send_down(liaison->world->tree, MESSAGE_GONE, step);
    if (liaison->stream)
        stream_send_frame(liaison->stream, PARLEY_GONE, step);
    buffer_release(step);
    return link == TREE_PARENT && reader_finished(body);
}

static void on_complete(void *arg, enum pattern_kind kind, struct buffer *result,
                        const struct span *)
{
    struct liaison *liaison = arg;

    if (kind == PATTERN_PMIX_FENCE && liaison->stream)
        stream_send_frame(liaison->stream, PARLEY_FENCED, result);
}

/* The host writes before it answers a rank, so what the rank last said is already here. */
static void catch_up(void *arg)
{
    struct liaison *liaison = arg;

    while (liaison->stream && local_await(liaison->stream->fd, POLLIN, 0)) {
        stream_read(liaison->stream);
        on_host(liaison);
    }
}

void liaison_exited(struct liaison *liaison, uint32_t local, int status)
{
    catch_up(liaison);
    if (!liaison->is_open[local])
        return;

    const struct failure failure = fate_judge_unfinalized(status, "MPI_Finalize or PMIx_Finalize");

    fate_report(liaison->world->tree, local, &failure);
}

bool liaison_is_done(const struct liaison *liaison)
{
    return !liaison->stream;
}

/* By hand, as PMIx_server_setup_fork would need the host. Each client reads its own release's URI.
 */
void liaison_put_environment(const struct liaison *liaison, uint32_t local,
                             struct buffer *environment)
{
    static const char *const releases[] = {"2", "21", "3", "4", "41"};

    for (size_t i = 0; i < ARRAY_LENGTH(releases); i++)
        buffer_put_format(environment,
                          "PMIX_SERVER_URI%s=" PARLEY_SERVER_NAME ".0;tcp4://127.0.0.1:%u",
                          releases[i], liaison->port);
    buffer_put_format(environment, "PMIX_NAMESPACE=%s", liaison->world->name.text);
    buffer_put_format(environment, "PMIX_RANK=%u", world_rank(liaison->world, local));
    buffer_put_string(environment, "PMIX_SECURITY_MODE=native");
    buffer_put_string(environment, "PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC");
    buffer_put_string(environment, "PMIX_GDS_MODULE=hash");
    if (liaison->store_variables)
        buffer_put(environment, liaison->store_variables->data, liaison->store_variables->length);
    /* Otherwise each rank asks munged for a credential that it does not use. */
    buffer_put_string(environment, "?PMIX_MCA_psec=native");
}

static int listen_on_loopback(struct error *err)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
        listen(fd, INT32_MAX) == 0)
        return fd;
    error_set(err, "cannot listen on a loopback port: %m");
    if (fd >= 0)
        close(fd);
    return -1;
}

struct liaison *liaison_create(struct world *world, struct error *err)
{
    static const struct coll_ops ops = {on_complete, catch_up};
    int listener = listen_on_loopback(err);

    if (listener < 0)
        return nullptr;

    struct liaison *liaison = must_allocate(1, sizeof(*liaison));

    *liaison = (struct liaison){
        .world = world, .listener = listener, .port = net_local_address(listener).port};
    liaison->first_call = watch_readable(world->base, listener, want_host, liaison);
    liaison->is_open = must_allocate(world->local_count, sizeof(bool));
    coll_serve(world->coll, PATTERN_PMIX_INIT, PATTERN_PMIX_FENCE, &ops, liaison);
    tree_subscribe(world->tree, MESSAGE_GONE, on_gone, liaison);
    post_subscribe(world->post, POST_PMIX, on_letter, liaison);
    post_subscribe(world->post, POST_FETCH, on_letter, liaison);
    return liaison;
}

void liaison_destroy(struct liaison *liaison)
{
    if (!liaison)
        return;
    if (liaison->stream)
        dismiss_host(liaison);
    for (size_t i = 0; i < liaison->letter_count; i++)
        buffer_release(liaison->letters[i]);
    watch_close(liaison->first_call);
    buffer_release(liaison->store_variables);
    free(liaison->letters);
    free(liaison->is_open);
    free(liaison);
}
