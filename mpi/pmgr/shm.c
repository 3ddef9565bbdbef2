#include "mpi/pmgr/shm.h"

#include "common/local.h"
#include "common/loop.h"
#include "mpi/pmgr/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    READ_AHEAD = 16 * 1024,
    RESULT_KEPT_MAX = 256 * 1024, /* the pages of a longer one are given back */
    COUNTDOWN_PAUSED = 1 << 30,
};

struct shm_client {
    struct client client;
    struct shm *shm;
    struct stream *stream;
    struct mailbox *box; /* nullptr until it is started */
    uint32_t local;
    uint32_t taken; /* bytes of the mailbox */
};

struct shm {
    struct tree *tree;
    int file;
    struct mailbox_board *board;
    uint32_t local_count;
    struct shm_client **clients; /* by local rank */
    uint32_t client_count;
    struct event *bell;
    struct event *sweep;
    struct event *wake;
    struct buffer *result; /* from its first reply until the ranks are woken */
    size_t file_result_length;
    uint32_t futex_bits;
};

static struct shm_client *from_client(struct client *client)
{
    return (struct shm_client *)client;
}

/* Move new requests to the client's input. Returns true if there were any. */
static bool collect(struct shm_client *self)
{
    size_t before = evbuffer_get_length(self->client.input);

    if (!self->box)
        return false;

    uint32_t written = atomic_load(&self->box->written);

    /* The rank can write anything here. */
    if (written > self->taken && written <= MAILBOX_CAPACITY) {
        must_succeed(evbuffer_add(self->client.input, self->box->bytes + self->taken,
                                  written - self->taken));
        self->taken = written;
    }
    must_succeed(evbuffer_add_buffer(self->client.input, self->stream->input));
    self->client.ended = self->stream->ended;
    return evbuffer_get_length(self->client.input) > before;
}

/* Read every mailbox, then set how many more requests are worth waking for. */
static void on_sweep(int, short, void *arg)
{
    struct shm *shm = arg;
    int32_t awaited = 0;
    bool under_way = false;

    atomic_store(&shm->board->countdown, COUNTDOWN_PAUSED);
    for (uint32_t local = 0; local < shm->local_count; local++) {
        if (shm->clients[local] && collect(shm->clients[local]))
            server_input(&shm->clients[local]->client);
    }
    for (uint32_t local = 0; local < shm->local_count; local++) {
        const struct shm_client *self = shm->clients[local];

        if (self && self->client.entered)
            under_way = true;
        else if (self && evbuffer_get_length(self->client.input) == 0)
            awaited++;
    }
    /* The first request of a collective starts its timeout. */
    if (!under_way || awaited == 0)
        awaited = 1;

    /* Requests made during the sweep are counted off, though we may have seen them already. */
    int32_t paused = atomic_fetch_sub(&shm->board->countdown, COUNTDOWN_PAUSED - awaited);

    if (paused <= COUNTDOWN_PAUSED - awaited)
        timer_start(shm->sweep, 0);
}

static void on_bell(int bell, short, void *arg)
{
    struct shm *shm = arg;
    eventfd_t rings = 0;

    eventfd_read(bell, &rings);
    timer_soon(shm->sweep);
}

static void trim_result(struct shm *shm, size_t length)
{
    size_t kept = MAX(length, (size_t)RESULT_KEPT_MAX);

    if (shm->file_result_length > kept)
        fallocate(shm->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(mailbox_board_length(shm->local_count) + kept),
                  (off_t)(shm->file_result_length - kept));
    shm->file_result_length = length;
}

/* Every rank has entered this collective, so none is still reading the last result. */
static bool write_result(struct shm *shm, struct buffer *result)
{
    if (result == shm->result)
        return true;
    trim_result(shm, result->length);
    errno = ENOMEM;
    if (result->length > 0 &&
        pwrite(shm->file, result->data, result->length,
               (off_t)mailbox_board_length(shm->local_count)) != (ssize_t)result->length) {
        tree_fail(shm->tree, FAILURE_CAUSE, 1,
                  "the agent on %s cannot store a result of %zu bytes: %m. "
                  "Give the step more memory",
                  tree_node(shm->tree, TREE_SELF)->name, result->length);
        return false;
    }
    buffer_release(shm->result);
    shm->result = buffer_share(result);
    return true;
}

static void on_wake(int, short, void *arg)
{
    struct shm *shm = arg;

    atomic_fetch_add(&shm->board->wakeups, 1);
    syscall(SYS_futex, &shm->board->wakeups, FUTEX_WAKE_BITSET, INT32_MAX, nullptr, nullptr,
            shm->futex_bits);
    shm->futex_bits = 0;
    buffer_release(shm->result);
    shm->result = nullptr;
}

static void empty_mailbox(struct shm_client *self)
{
    self->taken = 0;
    atomic_store(&self->box->written, 0);
}

static void client_reply(struct client *client, enum pattern_kind, struct buffer *result,
                         struct span span)
{
    struct shm_client *self = from_client(client);

    if (!write_result(self->shm, result))
        return;
    empty_mailbox(self);
    self->box->reply_start = (uint32_t)span.start;
    self->box->reply_length = (uint32_t)span.length;
    atomic_fetch_add(&self->box->replies, 1);
    self->shm->futex_bits |= mailbox_futex_bit(self->local);
    timer_soon(self->shm->wake);
}

static void client_start(struct client *client, uint32_t local)
{
    struct shm_client *self = from_client(client);
    struct shm *shm = self->shm;
    const struct mailbox_welcome welcome = {local, shm->local_count};
    const int fds[] = {shm->file, event_get_fd(shm->bell)};

    self->local = local;
    self->box = &shm->board->boxes[local];
    empty_mailbox(self);
    shm->clients[local] = self;
    shm->client_count++;
    if (local_send(self->stream->fd, &welcome, sizeof(welcome), fds, 2) < 0)
        shutdown(self->stream->fd, SHUT_RDWR);
    collect(self);
    timer_soon(shm->sweep);
}

static void client_poll(struct client *client)
{
    struct shm_client *self = from_client(client);

    stream_read(self->stream);
    collect(self);
    timer_soon(self->shm->sweep);
}

static void client_expect(struct client *client, size_t length)
{
    size_t limit = MAX(length, (size_t)READ_AHEAD);
    size_t held = evbuffer_get_length(client->input);

    stream_limit(from_client(client)->stream, limit > held ? limit - held : 0);
}

static void client_destroy(struct client *client, bool)
{
    struct shm_client *self = from_client(client);
    struct shm *shm = self->shm;

    if (self->box) {
        shm->clients[self->local] = nullptr;
        if (--shm->client_count == 0)
            trim_result(shm, 0);
        timer_soon(shm->sweep);
    }
    stream_destroy(self->stream);
    evbuffer_free(client->input);
    free(self);
}

static void on_socket(void *arg)
{
    struct shm_client *self = arg;

    if (!self->box)
        return;
    collect(self);
    client_expect(&self->client, 0);
    timer_soon(self->shm->sweep);
    server_input(&self->client);
}

struct client *shm_client_create(struct shm *shm, struct stream *stream)
{
    static const struct client_ops ops = {client_start, client_poll, client_expect, client_reply,
                                          client_destroy};
    struct shm_client *self = must_allocate(1, sizeof(*self));

    self->client.ops = &ops;
    self->client.input = must_have(evbuffer_new());
    self->client.uses_mailbox = true;
    self->shm = shm;
    self->stream = stream;
    stream->notify = on_socket;
    stream->arg = self;
    return &self->client;
}

/* The seal keeps a rank from truncating the file under the agent's mapping. */
static int map_board(struct shm *shm)
{
    size_t length = mailbox_board_length(shm->local_count);

    shm->file = memfd_create("rigging-pmgr", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (shm->file < 0 || ftruncate(shm->file, (off_t)length) < 0 ||
        fcntl(shm->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return -1;

    void *board = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, shm->file, 0);

    if (board == MAP_FAILED)
        return -1;
    shm->board = board;
    return 0;
}

struct shm *shm_create(struct event_base *base, struct tree *tree, uint32_t local_count,
                       struct error *err)
{
    struct shm *shm = must_allocate(1, sizeof(*shm));

    shm->tree = tree;
    shm->local_count = local_count;
    shm->clients = must_allocate(local_count, sizeof(struct shm_client *));
    shm->sweep = timer_new(base, on_sweep, shm);
    shm->wake = timer_new(base, on_wake, shm);

    int bell = map_board(shm) < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (bell < 0) {
        error_set(err, "cannot set up shared memory: %m");
        shm_destroy(shm);
        return nullptr;
    }
    shm->bell = watch_readable(base, bell, on_bell, shm);
    return shm;
}

void shm_destroy(struct shm *shm)
{
    if (!shm)
        return;
    if (shm->board)
        munmap(shm->board, mailbox_board_length(shm->local_count));
    if (shm->file >= 0)
        close(shm->file);
    watch_close(shm->bell);
    event_free(shm->sweep);
    event_free(shm->wake);
    buffer_release(shm->result);
    free(shm->clients);
    free(shm);
}
