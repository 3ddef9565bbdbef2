#include "common/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    CHUNK = 16384
};

struct buffer *file_read(const char *path, size_t limit, struct error *err)
{
    FILE *in = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");

    if (!in) {
        error_set(err, "%m");
        return nullptr;
    }

    struct buffer *contents = buffer_create();

    for (size_t got = CHUNK; got == CHUNK && contents->length <= limit;) {
        got = fread(buffer_extend(contents, CHUNK), 1, CHUNK, in);
        contents->length -= CHUNK - got;
    }

    int error = ferror(in) ? errno : contents->length > limit ? EFBIG : 0;

    fclose(in);
    if (error == 0)
        return contents;
    buffer_release(contents);
    errno = error;
    if (error == EFBIG)
        error_set(err, "it is past the limit of %zu MB", limit >> 20);
    else
        error_set(err, "%m");
    return nullptr;
}

bool file_is_utf16(const struct buffer *contents)
{
    return contents->length >= 2 && (memcmp(contents->data, "\xff\xfe", 2) == 0 ||
                                     memcmp(contents->data, "\xfe\xff", 2) == 0);
}

char *file_text(struct buffer *contents, struct error *err)
{
    if (memchr(contents->data, 0, contents->length)) {
        error_set(err, "it is %s; save it as UTF-8 text",
                  file_is_utf16(contents) ? "in UTF-16" : "not text");
        return nullptr;
    }
    buffer_put_string(contents, "");

    char *text = (char *)contents->data;
    char *out = text;

    for (const char *in = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *in; in++) {
        if (strncmp(in, NO_BREAK_SPACE, 2) == 0) {
            *out++ = ' ';
            in++;
        } else if (*in != '\r') {
            *out++ = *in;
        } else if (in[1] != '\n') {
            *out++ = '\n';
        }
    }
    *out = '\0';
    return text;
}

int file_replace(const char *path, const void *bytes, size_t length, struct error *err)
{
    char draft[PATH_MAX + 8];

    snprintf(draft, sizeof(draft), "%s.new", path);
    unlink(draft);

    FILE *out = fopen(draft, "wxe");

    if (!out)
        return error_set(err, "%m");

    int result = fchmod(fileno(out), 0644) == 0 && fwrite(bytes, 1, length, out) == length &&
                         fflush(out) == 0 && fsync(fileno(out)) == 0 && rename(draft, path) == 0
                     ? 0
                     : error_set(err, "%m");

    fclose(out);
    if (result < 0)
        unlink(draft);
    return result;
}
