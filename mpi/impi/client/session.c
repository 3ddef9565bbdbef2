/* Joining, waiting and leaving. */
#include "common/clock.h"
#include "common/local.h"
#include "mpi/impi/client/world.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    WELCOME_TIMEOUT_MS = 60000,
    DOZE_US = 999999 /* between looks at whether the relay is there; its end is the step's */
};

struct world world;

const char *impi_error(void)
{
    return world.trouble.text;
}

int session_refuse(int result, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(world.trouble.text, sizeof(world.trouble.text), format, args);
    va_end(args);
    return result;
}

int session_break(int result, const char *format, ...)
{
    char text[256];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    local_send(world.socket, text, strlen(text), nullptr, 0);
    world.is_broken = true;
    return session_refuse(result, "this rank %s", text);
}

int session_check(void)
{
    if (!world.atlas)
        return session_refuse(IMPI_ERROR_USAGE,
                              "call impi_init first, and nothing after impi_finalize");
    return world.is_broken ? IMPI_ERROR_BROKEN : 0;
}

/* The caller has just stored in sequential order, as the relay does before it sleeps. */
void session_nudge(void)
{
    if (atomic_load(&world.duct.board->relay_sleeps) &&
        atomic_exchange(&world.duct.board->relay_sleeps, false))
        eventfd_write(world.bell, 1);
}

static int step(void)
{
    if (world.busy && send_pump())
        return 1;
    return receive_take_one();
}

int session_doze(bool (*holds)(void *arg), void *arg, long timeout_us)
{
    _Atomic uint32_t *sleep = &world.duct.board->rank_sleep;
    uint32_t why = world.busy || world.is_leaving ? DUCT_FOR_ROOM : DUCT_FOR_PACKETS;

    atomic_store(sleep, why);
    atomic_thread_fence(memory_order_seq_cst);

    int result = step();

    if (result == 0 && !holds(arg) &&
        syscall(SYS_futex, sleep, FUTEX_WAIT, why, &(struct timespec){0, timeout_us * 1000},
                nullptr, 0) < 0 &&
        errno == ETIMEDOUT && local_await(world.socket, 0, 0) && !holds(arg))
        result = session_break(IMPI_ERROR_BROKEN, "has lost its relay, as the step is ending");
    atomic_store_explicit(sleep, DUCT_AWAKE, memory_order_relaxed);
    return result;
}

int session_await(bool (*holds)(void *arg), void *arg, bool may_block)
{
    for (uint64_t idle_since_us = 0; !holds || !holds(arg);) {
        int result = step();

        if (result == 0 && !may_block)
            return 0;
        if (result == 0 && idle_since_us == 0)
            idle_since_us = clock_now_us();
        if (result == 0 && clock_now_us() - idle_since_us < DUCT_SPIN_US)
            sched_yield();
        else if (result == 0)
            result = session_doze(holds, arg, DOZE_US);
        if (result < 0)
            return result;
        idle_since_us = result > 0 ? 0 : idle_since_us;
    }
    return 0;
}

static int call_relay(struct duct_welcome *welcome, int fds[DUCT_FDS])
{
    const char *door = getenv(DUCT_VARIABLE);
    char *name = nullptr;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!door)
        return session_refuse(IMPI_ERROR_BROKEN,
                              "there is no world; start the program with srun --impi=...");

    const struct duct_hello hello = {DUCT_VERSION, (uint32_t)strtoul(door, &name, 10)};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name + (*name == ':'));
    world.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    errno = world.socket < 0 ? errno : EPERM;
    if (world.socket < 0 ||
        connect(world.socket, (struct sockaddr *)&address,
                (socklen_t)(sizeof(sa_family_t) + 1 + strlen(address.sun_path + 1))) < 0 ||
        !local_is_own(world.socket) ||
        local_send(world.socket, &hello, sizeof(hello), nullptr, 0) < 0)
        return session_refuse(IMPI_ERROR_BROKEN, "cannot reach this node's relay: %m");
    if (!local_await(world.socket, POLLIN, WELCOME_TIMEOUT_MS) ||
        local_receive(world.socket, welcome, sizeof(*welcome), fds, DUCT_FDS, 0) !=
            sizeof(*welcome))
        return session_refuse(IMPI_ERROR_BROKEN, "this node's relay does not answer");
    if (welcome->refusal[0])
        return session_refuse(IMPI_ERROR_BROKEN, "%.*s", (int)sizeof(welcome->refusal),
                              welcome->refusal);
    return 0;
}

static int map(const struct duct_welcome *welcome, const int fds[DUCT_FDS])
{
    struct stat status;

    world.peers = calloc(welcome->shape.procs + 1, sizeof(*world.peers));
    if (!world.peers || fstat(fds[DUCT_FD_ATLAS], &status) < 0 ||
        duct_map(&world.duct, &welcome->shape, fds[DUCT_FD_MEMORY]) < 0)
        return -1;

    const struct atlas *atlas =
        mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fds[DUCT_FD_ATLAS], 0);

    world.atlas = atlas == MAP_FAILED ? nullptr : atlas;
    world.rank = (int)welcome->rank;
    world.cursor = world.duct.chunks;
    return world.atlas ? 0 : -1;
}

static void leave(void)
{
    receive_clear();
    pool_clear();
    duct_unmap(&world.duct);
    if (world.atlas)
        munmap((void *)world.atlas, atlas_size(world.atlas->host_count, world.atlas->proc_count));
    free(world.peers);
    if (world.socket >= 0)
        close(world.socket);
    if (world.bell >= 0)
        close(world.bell);
    world = (struct world){.trouble = world.trouble};
}

int impi_init(void)
{
    struct duct_welcome welcome = {};
    int fds[DUCT_FDS] = {-1, -1, -1};

    if (world.atlas)
        return session_refuse(IMPI_ERROR_USAGE, "impi_init has been called already");
    world.socket = -1;

    int result = call_relay(&welcome, fds);

    if (result == 0 && map(&welcome, fds) < 0)
        result = session_break(IMPI_ERROR_MEMORY,
                               "cannot map %zu MB of address space for its messages: %m",
                               duct_file_size(&welcome.shape) >> 20);
    for (int i = 0; i < DUCT_FD_BELL; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    world.bell = fds[DUCT_FD_BELL];
    if (result < 0)
        leave();
    return result;
}

static bool has_left(void *has_said)
{
    bool *is_said = has_said;

    if (!*is_said && !world.busy)
        *is_said = send_fini();
    return atomic_load(&world.duct.board->is_over);
}

/* Until the end it answers cancels, and takes what is sent so that no window stays shut. */
int impi_finalize(void)
{
    int result = session_check();
    bool has_said = false;

    if (!world.atlas)
        return result;
    if (result == 0)
        result = barrier_run();
    world.is_leaving = true;
    if (result == 0)
        result = session_await(has_left, &has_said, true);
    leave();
    return result;
}
