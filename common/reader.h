/*
 * The one checked cursor that every wire format is read through. A read past the end yields
 * nothing, zero or "" and marks the reader, so a parser takes all its fields and then checks once.
 */
#ifndef RIGGING_READER_H
#define RIGGING_READER_H

#include <stddef.h>
#include <stdint.h>

struct reader {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

struct reader reader_of(const void *bytes, size_t length);

/* Borrow the next n bytes, which live as long as the message does; nullptr if there are fewer. */
const uint8_t *reader_take(struct reader *reader, size_t n);

uint32_t reader_u32(struct reader *reader);        /* big-endian */
int32_t reader_native_i32(struct reader *reader);  /* this machine's byte order */
const char *reader_string(struct reader *reader);  /* borrowed; ends in a NUL */
struct reader reader_bytes(struct reader *reader); /* borrowed; after their length */

/* Were all the fields there, and nothing more? */
bool reader_finished(const struct reader *reader);

#endif
