#include "mpi/pmgr/wire.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD = sizeof(int32_t),
    WHOLE_REQUEST_PATIENCE_MS = 10, /* every program that starts with a barrier waits this long */
    RECORD_PATIENCE_MS = 500,
};

static_assert(WIRE_BARRIER + PATTERN_AGGREGATE == WIRE_AGGREGATE,
              "operations and patterns are listed in the same order");

static int parse_collective(int32_t root, int32_t size, const struct wire_sender *sender,
                            struct wire_request *request, struct error *err)
{
    struct pattern_call *call = &request->call;

    if (size < 0)
        return error_set(err, "passed the size %d to a collective. A size cannot be negative",
                         size);
    if (root < 0 || (uint32_t)root >= sender->ranks)
        return error_set(err, "passed the root %d to a collective. The root must be from 0 to %u",
                         root, sender->ranks - 1);
    call->root = (uint32_t)root;
    call->size = call->kind == PATTERN_AGGREGATE ? 0 : (uint32_t)size;
    if (size > PATTERN_POOL_MAX || !pattern_is_valid(call, sender->ranks))
        return error_set(err,
                         "called %s, which over %u ranks is past the limit of %d MiB for one "
                         "collective. Send the data in pieces",
                         pattern_label(call).text, sender->ranks, PATTERN_POOL_MAX >> 20);
    request->input_length = call->kind == PATTERN_AGGREGATE
                                ? (size_t)size
                                : pattern_input_length(call, sender->ranks, sender->rank);
    return 1;
}

int wire_parse_request(struct reader bytes, const struct wire_sender *sender,
                       struct wire_request *request, struct error *err)
{
    int32_t op = reader_native_i32(&bytes);

    *request = (struct wire_request){.header_length = WORD};
    if (bytes.overrun)
        return 0;
    if (op < 0 || op > (sender->uses_mailbox ? WIRE_AGGREGATE : WIRE_ALLTOALL))
        return error_set(err,
                         "sent the unknown pmgr operation %d. Check that its client library "
                         "speaks version 8",
                         op);
    request->op = (enum wire_op)op;
    if (op >= WIRE_BARRIER)
        request->call.kind = (enum pattern_kind)(op - WIRE_BARRIER);

    bool has_root = op >= WIRE_BARRIER && pattern_has_root(request->call.kind);
    bool has_number = op != WIRE_CLOSE && op != WIRE_BARRIER;
    int32_t root = has_root ? reader_native_i32(&bytes) : 0;
    int32_t number = has_number ? reader_native_i32(&bytes) : 0;

    request->header_length += (has_root ? WORD : 0U) + (has_number ? WORD : 0U);
    if (bytes.overrun)
        return 0;
    if (op >= WIRE_BARRIER)
        return parse_collective(root, number, sender, request, err);
    request->code = number;
    return 1;
}

size_t wire_encode_request(const struct pattern_call *call, size_t input_length,
                           int32_t header[WIRE_HEADER_WORDS])
{
    size_t words = 0;

    header[words++] = WIRE_BARRIER + (int32_t)call->kind;
    if (pattern_has_root(call->kind))
        header[words++] = (int32_t)call->root;
    if (call->kind != PATTERN_BARRIER)
        header[words++] = (int32_t)(call->kind == PATTERN_AGGREGATE ? input_length : call->size);
    return words * WORD;
}

bool wire_has_reply(const struct pattern_call *call, uint32_t ranks, uint32_t rank)
{
    return call->kind == PATTERN_BARRIER || call->kind == PATTERN_AGGREGATE ||
           pattern_output_length(call, ranks, rank) > 0;
}

/* Could these bytes be all or the start of a text of this length, whose only NUL is its last? */
static bool could_be_text(struct reader bytes, int32_t length)
{
    if (length < 1 || length > WIRE_ABORT_TEXT_MAX || bytes.left > (size_t)length)
        return false;
    return strnlen((const char *)bytes.next, bytes.left) == MIN(bytes.left, (size_t)length - 1);
}

/* The connection ended or paused before the third word. */
static enum wire_opening judge_short(struct wire_greeting *greeting, size_t length,
                                     enum wire_flow flow)
{
    if (length >= WIRE_HELLO_LENGTH && greeting->code == WIRE_VERSION)
        return flow == WIRE_ENDED ? WIRE_HELLO : WIRE_UNDECIDED;
    if (length >= WIRE_HELLO_LENGTH)
        greeting->patience_ms = RECORD_PATIENCE_MS;
    if (flow != WIRE_ENDED)
        return flow == WIRE_PAUSED ? WIRE_NONSENSE : WIRE_UNDECIDED;
    if (length == WORD) {
        greeting->rank = greeting->code;
        greeting->code = -1;
    }
    if (length == WORD || length == WIRE_HELLO_LENGTH)
        return WIRE_ABORT_RECORD;
    return length == 0 ? WIRE_NOTHING : WIRE_NONSENSE;
}

struct wire_greeting wire_parse_greeting(struct reader bytes, enum wire_flow flow)
{
    struct wire_greeting greeting = {};
    size_t length = bytes.left;

    greeting.code = reader_native_i32(&bytes);
    greeting.rank = reader_native_i32(&bytes);
    if (!bytes.overrun && greeting.code == WIRE_MAILBOX_VERSION) {
        greeting.opening = WIRE_MAILBOX_HELLO;
        return greeting;
    }

    int32_t third = reader_native_i32(&bytes);
    bool could_be_hello = greeting.code == WIRE_VERSION;

    if (bytes.overrun) {
        greeting.opening = judge_short(&greeting, length, flow);
    } else if (could_be_text(bytes, third) && bytes.left == (size_t)third) {
        greeting.opening = WIRE_ABORT_RECORD;
        greeting.text = bytes.next;
        greeting.text_length = bytes.left - 1;
    } else if (could_be_text(bytes, third) && flow == WIRE_FLOWING) {
        greeting.patience_ms = could_be_hello && third <= WIRE_ALLTOALL ? WHOLE_REQUEST_PATIENCE_MS
                                                                        : RECORD_PATIENCE_MS;
    } else {
        greeting.opening = could_be_hello ? WIRE_HELLO : WIRE_NONSENSE;
    }
    return greeting;
}
