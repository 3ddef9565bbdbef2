/*
 * The PMGR_COLLECTIVE wire format, version 8: 32-bit integers in the machine's byte order. Our own
 * library sends the same requests through shared memory, after a hello of its own.
 */
#ifndef RIGGING_PMGR_WIRE_H
#define RIGGING_PMGR_WIRE_H

#include "common/error.h"
#include "common/reader.h"
#include "mpi/coll/pattern.h"

enum {
    WIRE_VERSION = 8,
    WIRE_MAILBOX_VERSION = 0x52494701, /* changes with the layout in mailbox.h */
    WIRE_HELLO_LENGTH = 8,
    WIRE_HEADER_WORDS = 3,      /* at most */
    WIRE_ABORT_TEXT_MAX = 1024, /* with its NUL; clients send at most 256 */
};

enum wire_op {
    WIRE_OPEN,
    WIRE_CLOSE,
    WIRE_ABORT,
    WIRE_BARRIER,
    WIRE_BCAST,
    WIRE_GATHER,
    WIRE_SCATTER,
    WIRE_ALLGATHER,
    WIRE_ALLTOALL,
    WIRE_AGGREGATE, /* int size, bytes; through shared memory only */
};

struct wire_request {
    enum wire_op op;
    int32_t code;             /* of WIRE_ABORT */
    struct pattern_call call; /* from WIRE_BARRIER on */
    size_t header_length;
    size_t input_length; /* of the bytes that follow the header */
};

struct wire_sender {
    uint32_t rank;
    uint32_t ranks;
    bool uses_mailbox;
};

/*
 * Parse a request's header. Returns 1, or 0 with header_length set to the bytes needed so far, or
 * -1 with text that continues "rank 2 on n3 ".
 */
int wire_parse_request(struct reader bytes, const struct wire_sender *sender,
                       struct wire_request *request, struct error *err);

/* Write a collective's header, and return its length in bytes. */
size_t wire_encode_request(const struct pattern_call *call, size_t input_length,
                           int32_t header[WIRE_HEADER_WORDS]);

/* Does the rank wait for a reply? If not, it runs ahead. */
bool wire_has_reply(const struct pattern_call *call, uint32_t ranks, uint32_t rank);

/*
 * A new connection starts with a hello (8, rank) and requests, or is an abort record (code, rank,
 * length, text). With code 8 the two begin alike, and old clients cut the record short.
 */
enum wire_opening {
    WIRE_UNDECIDED,
    WIRE_HELLO,
    WIRE_MAILBOX_HELLO,
    WIRE_ABORT_RECORD,
    WIRE_NONSENSE,
    WIRE_NOTHING,
};

/* Whether more bytes may come: they may; none came for a while; end of file. */
enum wire_flow {
    WIRE_FLOWING,
    WIRE_PAUSED,
    WIRE_ENDED
};

struct wire_greeting {
    enum wire_opening opening;
    int32_t code; /* the first word: a hello's version, or an abort's code */
    int32_t rank;
    const uint8_t *text; /* borrowed; without its NUL */
    size_t text_length;
    uint32_t patience_ms; /* if undecided: how long until it counts as paused, or 0 for never */
};

struct wire_greeting wire_parse_greeting(struct reader bytes, enum wire_flow flow);

#endif
