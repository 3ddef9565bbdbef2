/*
 * What the fuzz targets share. Each defines fuzz_one and fuzz_sow, and states its invariants with
 * assert. No target dials a host, or starts or signals a process: fuzz.c stands in for those calls.
 */
#ifndef RIGGING_FUZZ_H
#define RIGGING_FUZZ_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/reader.h"

#include <assert.h>

/* Define fake_NAME in place of a function that Makefile.inc has the linker wrap. */
#define FUZZ_FAKE(name) typeof(name) fake_##name __asm__("__wrap_" #name)

void fuzz_one(struct reader input);

/* Make the first inputs, with sow. */
void fuzz_sow(void);

/*
 * Add to a seed. Each letter takes an argument: b a byte, u a big-endian number, n a native one,
 * s a string with its NUL, t one without, z a count of zeros, and m a pointer and an int of bytes.
 * A '|' ends a piece, and a '.' ends the seed.
 */
void sow(const char *format, ...);

/* The input's next piece, which lasts until the next call, in memory of exactly its size. */
bool fuzz_take(struct reader *input, struct reader *piece);

/* 0 if there is none left, which is no overrun. */
uint8_t fuzz_byte(struct reader *input);

/* The caller frees or releases these. */
char *fuzz_text(struct reader input);
struct buffer *fuzz_buffer(struct reader input);

/* The path of a file with these bytes, which lasts until the next call. */
const char *fuzz_file(struct reader input);

/* A directory beneath the current one. */
const char *fuzz_scratch(void);

bool fuzz_is_printable(const char *text);

/* A failure must say why, in one printable line. Returns whether the result is a success. */
bool fuzz_succeeds(int result, const struct error *err);

/* Hand over the socket that the next dial gets. Without one, a dial fails. */
void fuzz_answer_dial(int fd);

/* The next helper starts, and the caller gets a copy of its first descriptor. Others fail to. */
void fuzz_play_helper(int *fd);

#endif
