/* Finding a program as exec would. The mode is that of access(2). */
#ifndef RIGGING_PROGRAM_H
#define RIGGING_PROGRAM_H

#include <limits.h>

/* Sets errno if it is not one. */
bool program_is(const char *file, int mode);

/* In a list of directories, which may be nullptr. An empty entry is the current directory. */
bool program_search(const char *name, const char *path, int mode, char found[static PATH_MAX]);

#endif
