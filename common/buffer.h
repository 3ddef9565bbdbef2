/*
 * Growing, shared bytes: a message is built once and queued on many connections without a copy.
 * Numbers are big-endian, as reader.h reads them. Aborts without memory (see must.h).
 */
#ifndef RIGGING_BUFFER_H
#define RIGGING_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *data;
    size_t length;
    size_t capacity;
    unsigned owners;
};

struct buffer *buffer_create(void);

/* The body of a message that has none. The caller is not an owner. */
struct buffer *buffer_empty(void);

/* Add an owner. A shared buffer must not grow any more. */
struct buffer *buffer_share(struct buffer *buffer);

/* Drop an owner; the last one frees it. Accepts nullptr. */
void buffer_release(struct buffer *buffer);

/* Append n bytes for the caller to fill. The pointer lasts until the buffer next grows. */
uint8_t *buffer_extend(struct buffer *buffer, size_t n);

void buffer_put(struct buffer *buffer, const void *bytes, size_t n);
void buffer_put_u32(struct buffer *buffer, uint32_t value);
void buffer_put_string(struct buffer *buffer, const char *text);
[[gnu::format(printf, 2, 3)]]
void buffer_put_format(struct buffer *buffer, const char *format, ...); /* as a string */

/* A length, then the bytes, for reader_bytes. */
void buffer_put_bytes(struct buffer *buffer, const void *bytes, size_t n);

#endif
