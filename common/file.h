/* Whole files. An error's text does not name the file; the caller does. */
#ifndef RIGGING_FILE_H
#define RIGGING_FILE_H

#include "common/buffer.h"
#include "common/error.h"

/* "-" is standard input. Returns nullptr with errno, also if it is longer than the limit. */
struct buffer *file_read(const char *path, size_t limit, struct error *err);

bool file_is_utf16(const struct buffer *contents);

/* The contents as a string within the buffer, with no byte order mark, plain spaces, and LF. */
char *file_text(struct buffer *contents, struct error *err);

/* Readers see the old contents or the new, whatever happens. Writers must take turns. */
int file_replace(const char *path, const void *bytes, size_t length, struct error *err);

#endif
