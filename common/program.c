#include "common/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool program_is(const char *file, int mode)
{
    struct stat status;

    if (access(file, mode) < 0 || stat(file, &status) < 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode);
}

bool program_search(const char *name, const char *path, int mode, char found[static PATH_MAX])
{
    for (size_t length = 0; path && *path; path += length + (path[length] == ':')) {
        length = strcspn(path, ":");
        if (snprintf(found, PATH_MAX, "%.*s%s/%s", (int)length, path, length ? "" : ".", name) <
                PATH_MAX &&
            program_is(found, mode))
            return true;
    }
    return false;
}
