#include "fabric/sweep/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bytes of the lock file. */
enum {
    SWEEPING,
    WAITING
};

enum {
    PATIENCE_S = 120,
    PAUSE_US = 10000
};

static int lock(int fd, int command, short type, off_t byte, struct flock *region)
{
    *region = (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(fd, command, region);
}

static int await_turn(int fd, bool is_urgent)
{
    struct flock region;

    if (is_urgent && lock(fd, F_OFD_SETLK, F_RDLCK, WAITING, &region) < 0)
        return -1;
    for (int pauses = 0; pauses < PATIENCE_S * (1000000 / PAUSE_US); pauses++) {
        if (lock(fd, F_OFD_SETLK, F_WRLCK, SWEEPING, &region) == 0)
            return lock(fd, F_OFD_SETLK, F_UNLCK, WAITING, &region);
        if (errno != EAGAIN)
            break;
        usleep(PAUSE_US);
    }
    return -1;
}

int turn_take(const char *snapshot, bool is_urgent, struct error *err)
{
    char path[PATH_MAX + 8];

    snprintf(path, sizeof(path), "%s", snapshot);
    mkdir(dirname(path), 0755);
    snprintf(path, sizeof(path), "%s.lock", snapshot);

    /* Whoever could open it could hold sweeps up. */
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return error_set(err, "cannot open %s: %m. Run as root, or give another --snapshot", path);
    if (await_turn(fd, is_urgent) == 0)
        return fd;
    if (errno == EAGAIN)
        error_set(err, "another sweep has held %s for %d s; end it", path, PATIENCE_S);
    else
        error_set(err, "cannot lock %s: %m", path);
    close(fd);
    return -1;
}

bool turn_is_wanted(int turn)
{
    struct flock region;

    return lock(turn, F_OFD_GETLK, F_WRLCK, WAITING, &region) == 0 && region.l_type != F_UNLCK;
}
