/* The helpers of pmgr_collective_common.h. */
#include "mpi/pmgr/client/pmgr_collective_common.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int pmgr_me = -3;
int pmgr_echo_debug = 0;

[[gnu::format(printf, 2, 0)]]
static void print_line(const char *kind, const char *format, va_list args)
{
    char text[2048];
    char who[32] = "launcher";
    char host[256] = "";

    vsnprintf(text, sizeof(text), format, args);
    gethostname(host, sizeof(host) - 1);
    if (pmgr_me >= 0)
        snprintf(who, sizeof(who), "rank %d", pmgr_me);
    fprintf(stderr, "PMGR_COLLECTIVE %s: %s on %s: %s\n", kind,
            pmgr_me >= 0 || pmgr_me == -2 ? who : "a process", host, text);
}

void pmgr_error(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    print_line("ERROR", format, args);
    va_end(args);
}

void pmgr_debug(int level, const char *format, ...)
{
    va_list args;

    if (pmgr_echo_debug <= 0 || level > pmgr_echo_debug)
        return;
    va_start(args, format);
    print_line("DEBUG", format, args);
    va_end(args);
}

char *pmgr_getenv(const char *name, int type)
{
    char *value = getenv(name);

    if (!value && type == ENV_REQUIRED) {
        pmgr_error("%s is not set; start the program with srun --mpi=pmgr", name);
        exit(EXIT_FAILURE);
    }
    return value;
}

void *pmgr_malloc(size_t size, const char *what)
{
    void *memory = malloc(size ? size : 1);

    if (!memory) {
        pmgr_error("no memory for %s (%zu bytes)", what, size);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void pmgr_gettimeofday(struct timeval *now)
{
    gettimeofday(now, nullptr);
}

double pmgr_getsecs(const struct timeval *later, const struct timeval *earlier)
{
    return (double)(later->tv_sec - earlier->tv_sec) +
           (double)(later->tv_usec - earlier->tv_usec) / 1e6;
}

int pmgr_read_fd(int fd, void *buffer, int size)
{
    for (int done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)buffer + done, (size_t)(size - done)));

        if (count <= 0)
            return count == 0 ? PMGR_ERR_POLL_BAD_READ : -1;
        done += (int)count;
    }
    return size;
}

int pmgr_write_fd(int fd, const void *buffer, int size)
{
    for (int done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(fd, (const char *)buffer + done, (size_t)(size - done)));

        if (count < 0)
            return -1;
        done += (int)count;
    }
    return size;
}
