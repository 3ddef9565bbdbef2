#include "mpi/impi/startup/nameplate.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY ".rigging/impi"
#define REMEDY "; use server= where the jobs share no home"

/* Makes it if need be. */
static int open_directory(struct error *err)
{
    const struct passwd *user = getenv("HOME") ? nullptr : getpwuid(geteuid());
    const char *home = user ? user->pw_dir : getenv("HOME");
    char path[PATH_MAX] = "";
    struct stat status;

    TEXT_APPEND(path, "%s/.rigging", home ? home : "");
    mkdir(path, S_IRWXU);
    TEXT_APPEND(path, "/impi");
    mkdir(path, S_IRWXU);

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_set(err, "name= cannot use ~/" DIRECTORY ": %m" REMEDY);
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return fd;
    close(fd);
    return error_set(err, "others can write to ~/" DIRECTORY
                          ", or own it; make it yours, with mode 700");
}

static int read_at(int directory, const char *name, struct nameplate *plate, struct error *err)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char text[128] = "";
    char *rest = text;

    *plate = (struct nameplate){};
    if (fd < 0)
        return errno == ENOENT || errno == ESTALE
                   ? 0
                   : error_set(err, "cannot read ~/" DIRECTORY "/%s: %m", name);
    if (read(fd, text, sizeof(text) - 1) > 0)
        TEXT_APPEND(plate->server.host, "%s", strsep(&rest, " "));
    if (rest) {
        plate->server.port = (uint16_t)strtoul(rest, &rest, 10);
        plate->key = strtoull(rest, nullptr, 10);
    }
    close(fd);
    return 1;
}

int nameplate_read(const char *name, struct nameplate *plate, struct error *err)
{
    int directory = open_directory(err);
    int result = directory < 0 ? -1 : read_at(directory, name, plate, err);

    if (directory >= 0)
        close(directory);
    return result;
}

int nameplate_put_up(const char *name, const struct nameplate *plate, struct error *err)
{
    int directory = open_directory(err);
    char draft[128] = "";

    if (directory < 0)
        return -1;
    TEXT_APPEND(draft, ".%s.%s.%u", name, plate->server.host, plate->server.port);

    int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    int result = 1;

    if (fd < 0 ||
        dprintf(fd, "%s %u %" PRIu64 "\n", plate->server.host, plate->server.port, plate->key) <
            0 ||
        fdatasync(fd) < 0 || linkat(directory, draft, directory, name, 0) < 0)
        result = errno == EEXIST
                     ? 0
                     : error_set(err, "name= cannot write to ~/" DIRECTORY ": %m" REMEDY);
    if (fd >= 0)
        close(fd);
    unlinkat(directory, draft, 0);
    close(directory);
    return result;
}

void nameplate_take_down(const char *name, const struct nameplate *plate)
{
    struct error unused;
    struct nameplate there;
    int directory = open_directory(&unused);

    if (directory < 0)
        return;
    if (read_at(directory, name, &there, &unused) > 0 && there.key == plate->key)
        unlinkat(directory, name, 0);
    close(directory);
}
