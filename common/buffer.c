#include "common/buffer.h"

#include "common/must.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    FIRST_CAPACITY = 128
};

struct buffer *buffer_create(void)
{
    struct buffer *buffer = must_allocate(1, sizeof(*buffer));

    buffer->data = must_have(malloc(FIRST_CAPACITY));
    buffer->capacity = FIRST_CAPACITY;
    buffer->owners = 1;
    return buffer;
}

struct buffer *buffer_empty(void)
{
    static struct buffer empty = {.owners = 1};

    return &empty;
}

struct buffer *buffer_share(struct buffer *buffer)
{
    buffer->owners++;
    return buffer;
}

void buffer_release(struct buffer *buffer)
{
    if (!buffer || --buffer->owners > 0)
        return;
    free(buffer->data);
    free(buffer);
}

uint8_t *buffer_extend(struct buffer *buffer, size_t n)
{
    size_t start = buffer->length;

    buffer->length += n;
    if (buffer->length > buffer->capacity) {
        buffer->capacity = MAX(buffer->length, 2 * buffer->capacity);
        buffer->data = must_have(realloc(buffer->data, buffer->capacity));
    }
    return buffer->data + start;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t n)
{
    if (n > 0)
        memcpy(buffer_extend(buffer, n), bytes, n);
}

void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
    uint32_t wire = htobe32(value);

    buffer_put(buffer, &wire, sizeof(wire));
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_put_format(struct buffer *buffer, const char *format, ...)
{
    char *text = nullptr;
    va_list args;

    va_start(args, format);
    must_succeed(vasprintf(&text, format, args));
    va_end(args);
    buffer_put_string(buffer, text);
    free(text);
}

void buffer_put_bytes(struct buffer *buffer, const void *bytes, size_t n)
{
    buffer_put_u32(buffer, (uint32_t)n);
    buffer_put(buffer, bytes, n);
}
