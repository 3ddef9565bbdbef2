/* The ranks' comings and goings. */
#include "common/local.h"
#include "common/must.h"
#include "common/text.h"
#include "mpi/impi/relay/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_MAX = 1 << 20, /* a smaller one makes a rank and a relay that share a core switch often */
    UNREAD_MAX = 2 << 20,
    CHUNKS_SPARE = 16
};

constexpr uint64_t CHUNKS_BYTES_MAX = 4ULL << 30;

/* The chunks take only address space until they are used. */
static struct duct_shape shape_ducts(struct relay *relay)
{
    const struct atlas *atlas = relay->atlas;
    uint64_t memory = atlas->memory_kb * 1024ULL;
    uint64_t share = memory / MAX(relay->self->count, 1);
    size_t whole = PACKET_HEADER + (size_t)atlas->packet;
    size_t ring = duct_round_to_pages(MAX(MIN(share / DUCT_RINGS_PART, RING_MAX), 2 * whole));
    size_t chunk = duct_round_to_pages(whole + DUCT_JUMP_SIZE);

    if (atlas->packet > duct_packet_max(memory, MAX(relay->self->count, 1)))
        relay_fail(DISPATCH_CAUSE, DISPATCH_NODE,
                   "is to take packets that are larger than it offered");
    relay->unsent_limit = memory / DUCT_UNSENT_PART;
    relay->unread_limit = (uint32_t)MAX(MIN(share / DUCT_UNREAD_PART, UNREAD_MAX) / chunk, 2);
    relay->warm_limit =
        (uint32_t)MIN(MAX(share / DUCT_WARM_PART / chunk, 3), 8ULL * relay->unread_limit);

    uint64_t chunks =
        CHUNKS_SPARE + relay->unread_limit + 2ULL * atlas->host_count +
        (uint64_t)atlas->proc_count * (atlas->hiwater / (atlas->is_all_ours ? 2 : 1) + 2);

    return (struct duct_shape){atlas->proc_count, (uint32_t)ring, (uint32_t)chunk,
                               (uint32_t)MIN(chunks, CHUNKS_BYTES_MAX / chunk)};
}

void ranks_prepare(struct relay *relay)
{
    const struct duct_shape shape = shape_ducts(relay);

    relay->ranks = must_allocate(relay->self->count, sizeof(*relay->ranks));
    for (uint32_t local = 0; local < relay->self->count; local++) {
        struct rank *rank = &relay->ranks[local];

        *rank = (struct rank){
            local, .socket = -1,
            .memory = memfd_create("rigging-impi", MFD_CLOEXEC | MFD_ALLOW_SEALING),
            .owed = must_allocate(shape.procs, sizeof(*rank->owed)), .creditors = buffer_create()};
        if (rank->memory < 0 || ftruncate(rank->memory, (off_t)duct_file_size(&shape)) < 0 ||
            fcntl(rank->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0 ||
            duct_map(&rank->duct, &shape, rank->memory) < 0)
            relay_fail(DISPATCH_CAUSE, DISPATCH_NODE,
                       "cannot make its ranks' shared memory: %m. Check ulimit -v and -f");
        inbox_prepare(rank);
    }
}

void ranks_accept(struct relay *relay)
{
    int fd = accept4(DISPATCH_FD_RANKS, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
        relay_fail(DISPATCH_CAUSE, DISPATCH_NODE, "cannot let a rank in: %m");
    if (fd >= 0 && local_is_own(fd))
        relay_watch(relay, EPOLL_CTL_ADD, fd, EPOLLIN, SOURCE_CALLER, (uint32_t)fd);
    else if (fd >= 0)
        close(fd);
}

void ranks_greet(struct relay *relay, int caller)
{
    struct duct_hello hello = {};
    struct duct_welcome welcome = {};

    if (recv(caller, &hello, sizeof(hello), 0) != sizeof(hello) || hello.version != DUCT_VERSION ||
        hello.local >= relay->self->count)
        TEXT_APPEND(welcome.refusal, "the program's library is not of the relay's release");
    else if (relay->ranks[hello.local].state != RANK_ABSENT)
        TEXT_APPEND(welcome.refusal, "another process of this task has joined the world already");
    if (welcome.refusal[0]) {
        local_send(caller, &welcome, sizeof(welcome), nullptr, 0);
        close(caller);
        return;
    }

    struct rank *rank = &relay->ranks[hello.local];

    welcome = (struct duct_welcome){rank->duct.shape, relay->self->first + rank->local, ""};
    if (local_send(caller, &welcome, sizeof(welcome),
                   (const int[]){rank->memory, DISPATCH_FD_ATLAS, relay->bell}, DUCT_FDS) < 0 &&
        errno != EPIPE)
        relay_fail(DISPATCH_CAUSE, rank->local,
                   "cannot be given its descriptors: %m. Raise ulimit -Hn");
    close(rank->memory);
    rank->state = RANK_JOINED;
    rank->socket = caller;
    relay_watch(relay, EPOLL_CTL_MOD, caller, EPOLLIN, SOURCE_RANK, rank->local);
}

void ranks_listen(struct relay *relay, struct rank *rank)
{
    char complaint[256];
    char shown[sizeof(complaint) * 4];
    ssize_t length = recv(rank->socket, complaint, sizeof(complaint), 0);

    if (length < 0 && errno == EAGAIN)
        return;
    if (length > 0) {
        text_escape(shown, sizeof(shown), complaint, (size_t)length);
        relay_fail(DISPATCH_CAUSE, rank->local, "%s", shown);
    }
    close(rank->socket);
    rank->socket = -1;
    outward_drain(relay, rank);
    /* Its task's exit status, if that follows, says more. */
    if (rank->state == RANK_JOINED)
        relay_tell(DISPATCH_SYMPTOM, rank->local, 1,
                   "has a program that ended without impi_finalize");
}

void ranks_blame_absence(const struct rank *rank)
{
    relay_fail(DISPATCH_CAUSE, rank->local,
               "was sent a message, but exited without joining the world. Run a program that calls "
               "impi_init");
}

/* One that never joins and has no messages takes no part, which harms nobody. */
void ranks_exited(struct relay *relay, struct rank *rank, int status)
{
    char fate[80];

    outward_drain(relay, rank);
    if (rank->state == RANK_ABSENT && status == 0) {
        if (rank->has_had_data)
            ranks_blame_absence(rank);
        rank->state = RANK_LEFT;
        relay->finished_ranks++;
    } else if (rank->state < RANK_FINALIZED) {
        text_format_status(fate, sizeof(fate), status);
        relay_tell(DISPATCH_CAUSE, rank->local, text_exit_code(status), "%s %s", fate,
                   rank->state == RANK_JOINED ? "without impi_finalize"
                                              : "before it joined the world");
    }
}

void ranks_wake(struct relay *relay)
{
    for (struct rank *rank = relay->ranks; rank < relay->ranks + relay->self->count; rank++) {
        struct duct_board *board = rank->duct.board;

        if (!rank->news)
            continue;
        /* Both sides store and then load, in one order, so one of them sees the other. */
        atomic_store(&board->published, rank->published);
        if (atomic_load(&board->rank_sleep) >= rank->news &&
            atomic_exchange(&board->rank_sleep, DUCT_AWAKE))
            syscall(SYS_futex, &board->rank_sleep, FUTEX_WAKE, 1, nullptr, nullptr, 0);
        rank->news = DUCT_AWAKE;
    }
}
