/*
 * A non-blocking socket with buffers. It stands in for libevent's bufferevent, which reads 4 KiB
 * at a time and spends a loop pass and two epoll_ctl calls on every write.
 */
#ifndef RIGGING_STREAM_H
#define RIGGING_STREAM_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/reader.h"

#include <event2/buffer.h>
#include <event2/event.h>

struct stream {
    int fd;
    struct evbuffer *input; /* the owner takes bytes from here */
    bool ended;             /* nothing more will arrive */
    int error;              /* the errno that ended it, or 0 for end of file */

    /* Called from the loop after input grew or ended. It may destroy the stream. */
    void (*notify)(void *arg);
    void *arg;

    /* Private. */
    size_t limit;
    size_t lent; /* the length of the frame last taken */
    struct evbuffer *output;
    struct event *readable;
    struct event *writable;
};

/* Takes over the descriptor. Reading pauses once input holds limit bytes. */
struct stream *stream_create(struct event_base *base, int fd, size_t limit,
                             void (*notify)(void *arg), void *arg);

/* Closes the socket and drops unsent output. Accepts nullptr. */
void stream_destroy(struct stream *stream);

/* Set the limit. Call it after taking input too, so that paused reading resumes. */
void stream_limit(struct stream *stream, size_t limit);

/* Read what has arrived now, without notifying. */
void stream_read(struct stream *stream);

/* Queue a copy of some bytes, or a share of part of a buffer. */
void stream_put(struct stream *stream, const void *bytes, size_t length);
void stream_put_shared(struct stream *stream, struct buffer *buffer, size_t start, size_t length);

/* Send what the socket takes now, and the rest later. A broken socket shows as its input's end. */
void stream_flush(struct stream *stream);

/* How many bytes are queued and not yet sent. */
size_t stream_backlog(const struct stream *stream);

/* A frame is a type and a length, as u32, then that many bytes. */
enum {
    STREAM_READ_AHEAD = 16 * 1024 /* the first limit for a stream of frames */
};

/* Queue one, sharing the body, and flush. */
void stream_send_frame(struct stream *stream, uint32_t type, struct buffer *body);

/* Drop the frame last taken, and borrow the next. Returns 1, 0 if it is not all here, or -1. */
int stream_take_frame(struct stream *stream, size_t length_max, uint32_t *type, struct reader *body,
                      struct error *err);

#endif
