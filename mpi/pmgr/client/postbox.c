#include "mpi/pmgr/client/postbox.h"

#include "common/local.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The agent enforces the step's timeout; a rank only checks now and then that it is still there. */
enum {
    AGENT_CHECK_S = 2
};

static struct mailbox *own_box(const struct postbox *postbox)
{
    return &postbox->board->boxes[postbox->seat.local];
}

int postbox_open(struct postbox *postbox, int socket)
{
    struct mailbox_welcome *seat = &postbox->seat;
    int fds[2];

    if (local_receive(socket, seat, sizeof(*seat), fds, 2, MSG_WAITALL) != sizeof(*seat) ||
        fds[1] < 0)
        return -1;

    void *board = mmap(nullptr, mailbox_board_length(seat->local_count), PROT_READ | PROT_WRITE,
                       MAP_SHARED, fds[0], 0);

    if (board == MAP_FAILED)
        return -1;
    postbox->board = board;
    postbox->file = fds[0];
    postbox->bell = fds[1];
    postbox->replies = atomic_load(&own_box(postbox)->replies);
    postbox->spilled = false;
    return 0;
}

void postbox_close(struct postbox *postbox)
{
    if (!postbox->board)
        return;
    munmap(postbox->board, mailbox_board_length(postbox->seat.local_count));
    close(postbox->file);
    close(postbox->bell);
    postbox->board = nullptr;
}

bool postbox_post(struct postbox *postbox, const struct iovec request[2])
{
    struct mailbox *box = own_box(postbox);
    size_t written = atomic_load(&box->written);

    if (written + request[0].iov_len + request[1].iov_len > MAILBOX_CAPACITY)
        postbox->spilled = true;
    if (postbox->spilled)
        return false;
    for (size_t i = 0; i < 2 && request[i].iov_len > 0; i++) {
        memcpy(box->bytes + written, request[i].iov_base, request[i].iov_len);
        written += request[i].iov_len;
    }
    atomic_store(&box->written, (uint32_t)written);
    if (atomic_fetch_sub(&postbox->board->countdown, 1) == 1)
        eventfd_write(postbox->bell, 1);
    return true;
}

static int await_reply(struct postbox *postbox, int socket)
{
    while (true) {
        uint32_t wakeups = atomic_load(&postbox->board->wakeups);
        struct timespec deadline;

        if (atomic_load(&own_box(postbox)->replies) != postbox->replies)
            return 0;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += AGENT_CHECK_S;
        if (syscall(SYS_futex, &postbox->board->wakeups, FUTEX_WAIT_BITSET, wakeups, &deadline,
                    nullptr, mailbox_futex_bit(postbox->seat.local)) < 0 &&
            errno != EAGAIN && local_await(socket, 0, 0))
            return -1;
    }
}

/* pread and not a mapping: a result is read once, and a copy is cheaper than its page faults. */
ssize_t postbox_receive(struct postbox *postbox, int socket, void *reply, size_t size)
{
    if (await_reply(postbox, socket) < 0)
        return -1;
    postbox->replies++;
    postbox->spilled = false;

    size_t length = own_box(postbox)->reply_length;
    size_t start = mailbox_board_length(postbox->seat.local_count) + own_box(postbox)->reply_start;

    if (length > 0 && length <= size &&
        pread(postbox->file, reply, length, (off_t)start) != (ssize_t)length)
        return -1;
    return (ssize_t)length;
}
