#include "mpi/pmgr/client/session.h"

#include "mpi/pmgr/client/pmgr_collective_client.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    ABORT_TEXT_SIZE = 256,
    DEBUG_LEVELS = 3
};

struct session session = {.rank = -1, .channel.socket = -1};

static int read_number(const char *name, long min, long max)
{
    const char *text = pmgr_getenv(name, ENV_REQUIRED);
    char *end = nullptr;
    long value = strtol(text, &end, 10);

    if (end == text || value < min || value > max) {
        pmgr_error("%s must be a number from %ld to %ld", name, min, max);
        exit(EXIT_FAILURE);
    }
    return (int)value;
}

/* 1-3 are the levels on rank 0, 4-6 the same on the last rank too, and 7-9 on every rank. */
static int read_debug_level(void)
{
    const char *text = getenv("MPIRUN_CLIENT_DEBUG");
    long setting = text ? strtol(text, nullptr, 10) - 1 : -1;
    long reach_needed = session.rank == session.ranks - 1 ? 1 : 2;

    if (setting < 0 || (session.rank != 0 && setting / DEBUG_LEVELS < reach_needed))
        return 0;
    return (int)(setting % DEBUG_LEVELS) + 1;
}

static int store(int *place, int value)
{
    if (!place)
        return PMGR_FAILURE;
    *place = value;
    return PMGR_SUCCESS;
}

int pmgr_init(int *, char ***, int *ranks, int *rank, int *id)
{
    setvbuf(stdout, nullptr, _IONBF, 0);
    session.has_launcher = getenv("MPIRUN_RANK") != nullptr;
    session.ranks = session.has_launcher ? read_number("MPIRUN_NPROCS", 1, INT_MAX) : 1;
    session.rank = session.has_launcher ? read_number("MPIRUN_RANK", 0, session.ranks - 1) : 0;
    pmgr_me = session.rank;
    pmgr_echo_debug = read_debug_level();
    store(ranks, session.ranks);
    store(rank, session.rank);
    store(id, session.has_launcher ? read_number("MPIRUN_ID", INT_MIN, INT_MAX) : getpid());
    return PMGR_SUCCESS;
}

int pmgr_open(void)
{
    if (session.rank < 0 || session.open) {
        pmgr_error("pmgr_open was called %s", session.open ? "twice" : "before pmgr_init");
        return PMGR_FAILURE;
    }
    session.open = true;
    if (session.ranks > 1) {
        channel_open(&session.channel, session.rank);
        pmgr_debug(1, "opened through %s",
                   channel_is_shared(&session.channel) ? "shared memory" : "TCP");
    }
    return PMGR_SUCCESS;
}

int pmgr_close(void)
{
    if (session.channel.socket >= 0)
        channel_close(&session.channel);
    session.open = false;
    return PMGR_SUCCESS;
}

int pmgr_finalize(void)
{
    return PMGR_SUCCESS;
}

int pmgr_abort(int code, const char *format, ...)
{
    char text[ABORT_TEXT_SIZE];
    va_list args;

    va_start(args, format);
    if (vsnprintf(text, sizeof(text), format, args) >= (int)sizeof(text))
        text[sizeof(text) - 2] = '+';
    va_end(args);
    pmgr_close();

    size_t length = strlen(text) + 1;
    int32_t header[] = {code, session.rank, (int32_t)length};
    int fd = session.has_launcher ? channel_connect() : -1;
    bool sent = fd >= 0 &&
                channel_write(fd, (struct iovec[2]){{header, sizeof(header)}, {text, length}}) == 0;

    if (fd >= 0)
        close(fd);
    if (!sent)
        pmgr_error("aborted with code %d: %s", code, text);
    return sent || !session.has_launcher ? 0 : -1;
}

int pmgr_getmyrank(int *rank)
{
    return session.rank < 0 ? PMGR_FAILURE : store(rank, session.rank);
}

int pmgr_getmysize(int *ranks)
{
    return session.rank < 0 ? PMGR_FAILURE : store(ranks, session.ranks);
}

int pmgr_getsockfd(int *fd)
{
    return store(fd, session.channel.socket);
}

int pmgr_register_hname(const char *address)
{
    return address ? PMGR_SUCCESS : PMGR_FAILURE;
}
