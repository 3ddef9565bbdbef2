/*
 * What ranks send to the pmgr server. Each piece is a mask of ranks and a deed, then its bytes.
 * The whole input is also judged as the start of a connection.
 */
#include "common/local.h"
#include "common/must.h"
#include "mpi/pmgr/mailbox.h"
#include "mpi/pmgr/server.h"
#include "mpi/pmgr/shm.h"
#include "mpi/pmgr/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"
#include "tests/fuzz/step.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    NODES = 2,
    RANKS = 3,
    EVERYONE = (1 << RANKS) - 1
};

enum deed {
    DEED_SEND,
    DEED_OPEN, /* with any bytes, as our library */
    DEED_MAIL, /* rank 0 overwrites its mailbox, or with no bytes hangs up */
    DEED_HANG_UP,
    DEED_EXIT,
    DEED_ABORT,
    DEED_WAIT,
    DEEDS
};

static struct server *servers[NODES];
static struct client *newest[RANKS];
static bool has_exited[RANKS];

static struct mailer {
    struct shm *shm;
    struct mailbox_board *board;
    int socket;
    int bell;
} mailer;

static void on_poll(struct client *)
{
}

static void on_expect(struct client *, size_t length)
{
    assert(length <= PATTERN_POOL_MAX + WIRE_HEADER_WORDS * sizeof(int32_t));
}

static void on_reply(struct client *client, enum pattern_kind kind, struct buffer *result,
                     struct span span)
{
    assert(kind < PATTERN_AGGREGATE || client->uses_mailbox);
    assert(span.start + span.length <= result->length);
}

static void on_destroy(struct client *client, bool)
{
    for (uint32_t rank = 0; rank < RANKS; rank++)
        newest[rank] = newest[rank] == client ? nullptr : newest[rank];
    evbuffer_free(client->input);
    free(client);
}

static void open_client(uint32_t rank, bool uses_mailbox)
{
    static const struct client_ops ops = {nullptr, on_poll, on_expect, on_reply, on_destroy};
    uint32_t local = 0;

    assert(server_claim(servers[rank % NODES], (int32_t)rank, &local));
    newest[rank] = must_allocate(1, sizeof(struct client));
    *newest[rank] = (struct client){
        .ops = &ops, .input = must_have(evbuffer_new()), .uses_mailbox = uses_mailbox};
    server_open(servers[rank % NODES], local, newest[rank]);
}

static void open_mailbox(void)
{
    const struct world *world = &step.nodes[0].world;
    struct error err;

    mailer.shm = must_have(shm_create(world->base, world->tree, world->local_count, &err));

    struct stream *stream =
        stream_create(world->base, loop_pair(&mailer.socket), STREAM_READ_AHEAD, nullptr, nullptr);

    server_open(servers[0], 0, shm_client_create(mailer.shm, stream));
}

/* The welcome comes only once the rank's earlier programs have closed. */
static void mail(struct reader bytes)
{
    struct mailbox_welcome welcome;
    int fds[2];

    if (!mailer.shm)
        open_mailbox();
    if (!mailer.board && local_receive(mailer.socket, &welcome, sizeof(welcome), fds, 2, 0) > 0) {
        mailer.board = mmap(nullptr, mailbox_board_length(1), PROT_WRITE, MAP_SHARED, fds[0], 0);
        mailer.bell = fds[1];
        close(fds[0]);
    }
    if (bytes.left == 0)
        loop_hang_up(&mailer.socket);
    if (!mailer.board)
        return;
    memcpy(mailer.board->boxes, bytes.next, MIN(bytes.left, MAILBOX_SIZE));
    eventfd_write(mailer.bell, 1);
}

static void close_mailbox(void)
{
    if (mailer.board) {
        munmap(mailer.board, mailbox_board_length(1));
        close(mailer.bell);
    }
    if (mailer.shm)
        loop_hang_up(&mailer.socket);
    shm_destroy(mailer.shm);
    mailer = (struct mailer){};
}

static void act(uint32_t rank, enum deed deed, struct reader bytes)
{
    struct server *server = servers[rank % NODES];
    struct client *client = newest[rank];

    if (deed == DEED_OPEN) {
        open_client(rank, bytes.left > 0);
    } else if (deed == DEED_MAIL && rank == 0) {
        mail(bytes);
    } else if (deed == DEED_ABORT) {
        int32_t code = reader_native_i32(&bytes);

        server_abort(server, rank / NODES, code, bytes.next, bytes.left, client);
    } else if (deed == DEED_EXIT && !has_exited[rank]) {
        has_exited[rank] = true;
        server_exited(server, rank / NODES, (uint16_t)reader_u32(&bytes));
    } else if (deed == DEED_WAIT) {
        loop_hasten();
    } else if (client && !client->ended) {
        must_succeed(evbuffer_add(client->input, bytes.next, bytes.left));
        client->ended = deed == DEED_HANG_UP;
        server_input(client);
    }
}

static void try_greeting(struct reader bytes)
{
    for (enum wire_flow flow = WIRE_FLOWING; flow <= WIRE_ENDED; flow++) {
        const struct wire_greeting greeting = wire_parse_greeting(bytes, flow);

        assert(greeting.text_length < WIRE_ABORT_TEXT_MAX && greeting.text_length <= bytes.left);
        assert(flow != WIRE_ENDED || greeting.opening != WIRE_UNDECIDED);
    }
}

void fuzz_one(struct reader input)
{
    try_greeting(input);
    step_open(NODES, RANKS);
    for (uint32_t i = 0; i < NODES; i++) {
        const struct world *world = &step.nodes[i].world;

        servers[i] = server_create(world->base, world->tree, world->coll, world->local_count,
                                   step_ignore, nullptr);
    }
    for (struct reader piece; fuzz_take(&input, &piece); step_settle()) {
        uint8_t mask = fuzz_byte(&piece);
        enum deed deed = fuzz_byte(&piece) % DEEDS;

        for (uint32_t rank = 0; rank < RANKS; rank++) {
            if (mask >> rank & 1)
                act(rank, deed, piece);
        }
    }
    assert(fuzz_is_printable(step.grove->failure.why.text));
    for (uint32_t rank = 0; rank < RANKS; rank++)
        has_exited[rank] = false;
    for (uint32_t i = 0; i < NODES; i++)
        server_destroy(servers[i]);
    close_mailbox();
    step_close();
}

void fuzz_sow(void)
{
    sow("nnn.", WIRE_VERSION, 0, WIRE_BARRIER);
    sow("nnns.", WIRE_VERSION, 0, (int)sizeof("why"), "why");

    sow("bbb|bbn", EVERYONE, DEED_OPEN, true, EVERYONE, DEED_SEND, WIRE_BARRIER);
    sow("nnntnnt", WIRE_GATHER, 1, 2, "ab", WIRE_ALLGATHER, 1, "a");
    sow("nntnntn|", WIRE_ALLTOALL, 1, "abc", WIRE_AGGREGATE, 2, "ab", WIRE_CLOSE);
    sow("bbu.", EVERYONE, DEED_EXIT, 0);

    sow("bb|bbn|", EVERYONE - 1, DEED_OPEN, EVERYONE - 1, DEED_SEND, WIRE_BARRIER);
    sow("bbnzn|bb.", 1, DEED_MAIL, 4, 12, WIRE_BARRIER, 1, DEED_MAIL);

    sow("bb|bbnnnt", EVERYONE, DEED_OPEN, 1, DEED_SEND, WIRE_BCAST, 0, 2, "ab");
    sow("nnnt|", WIRE_SCATTER, 0, 1, "abc");
    sow("bbnnnnnn|", EVERYONE - 1, DEED_SEND, WIRE_BCAST, 0, 2, WIRE_SCATTER, 0, 1);
    sow("bb|bb|bbnt.", 1, DEED_HANG_UP, 1, DEED_WAIT, 2, DEED_ABORT, 3, "why");
}
