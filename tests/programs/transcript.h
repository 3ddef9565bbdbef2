/*
 * One rank's lines of a recorded pmgr exchange. A file has "ranks N", then lines that start with a
 * rank: connect C, send C HEX..., recv C HEX and close C for the wire; call, ret, blocked and exit
 * for the API. "-" is no bytes, and "#" starts a comment.
 */
#ifndef RIGGING_TRANSCRIPT_H
#define RIGGING_TRANSCRIPT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    TRANSCRIPT_LINE_MAX = 1024
};

struct transcript {
    FILE *file;
    int rank;
    int ranks;
    unsigned line_number;
    char line[TRANSCRIPT_LINE_MAX];
    char *rest; /* of the line */
};

struct bytes {
    size_t length;
    alignas(int64_t) uint8_t data[TRANSCRIPT_LINE_MAX];
};

struct transcript transcript_open(const char *path, int rank);

/* Go to the rank's next line and return its verb; nullptr at the end. */
const char *transcript_next(struct transcript *transcript);

/* The line's next field. transcript_bytes appends, and returns false if there is none. */
const char *transcript_word(struct transcript *transcript);
int transcript_number(struct transcript *transcript);
bool transcript_bytes(struct transcript *transcript, struct bytes *bytes);

/* Exit with a message that names the line, unless the condition holds. */
void transcript_require(const struct transcript *transcript, bool holds, const char *what);

/* Send the rest of the line in one write, or receive as many bytes and compare them. */
void transcript_send(struct transcript *transcript, int socket);
void transcript_expect(struct transcript *transcript, int socket);

#endif
