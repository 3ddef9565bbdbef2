/* IMPI's start-up, between a client and the server. A command is a frame, as stream.h has them. */
#ifndef RIGGING_IMPI_COMMAND_H
#define RIGGING_IMPI_COMMAND_H

#include "common/stream.h"

enum command {
    COMMAND_AUTH = 0x41555448,
    COMMAND_IMPI = 0x494d5049,
    COMMAND_COLL = 0x434f4c4c,
    COMMAND_DONE = 0x444f4e45,
    COMMAND_FINI = 0x46494e49,

    /* Our own, only between a server of ours and a client that has offered AUTH_OURS. */
    COMMAND_WAIT = 0x57414954, /* to a client: the number of clients, and a mask of those here */
    COMMAND_FAIL = 0x4641494c  /* either way: why the world is ending */
};

enum {
    AUTH_NONE = 0,
    AUTH_KEY = 1,
    AUTH_OURS = 30, /* not a method, only a bit in the mask of those offered */
    COMMAND_LENGTH_MAX = 32 << 20
};

static inline void command_send(struct stream *stream, enum command command,
                                const uint32_t *numbers, size_t count)
{
    struct buffer *body = buffer_create();

    for (size_t i = 0; i < count; i++)
        buffer_put_u32(body, numbers[i]);
    stream_send_frame(stream, command, body);
    buffer_release(body);
}

static inline void command_send_failure(struct stream *stream, const char *why)
{
    struct buffer *body = buffer_create();

    buffer_put_string(body, why);
    stream_send_frame(stream, COMMAND_FAIL, body);
    buffer_release(body);
}

/* "client 1" or "clients 1,3-4": those below the count that are not in the mask. */
struct command_absent {
    char text[128];
};

struct command_absent command_absent(uint32_t count, uint32_t mask);

#endif
