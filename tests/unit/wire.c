#include "mpi/pmgr/wire.h"
#include "tests/unit/unit.h"

#include <string.h>

#define TEXT(a, b, c, d)                                                                           \
    ((union {                                                                                      \
         char text[4];                                                                             \
         int32_t word;                                                                             \
     }){{a, b, c, d}}                                                                              \
         .word)

START_TEST(a_hello_is_told_from_an_abort)
{
    const struct {
        int32_t words[4];
        size_t length;
        enum wire_flow flow;
        enum wire_opening opening;
    } rows[] = {
        {{8, 1}, 8, WIRE_FLOWING, WIRE_UNDECIDED},
        {{8, 1}, 8, WIRE_ENDED, WIRE_HELLO},
        {{8, 1, WIRE_BARRIER}, 12, WIRE_FLOWING, WIRE_UNDECIDED},
        {{8, 1, WIRE_BARRIER}, 12, WIRE_PAUSED, WIRE_HELLO},
        {{8, 1, WIRE_BCAST, 0}, 16, WIRE_FLOWING, WIRE_HELLO},
        {{8, 1, 4, TEXT('b', 'a', 'd', 0)}, 16, WIRE_FLOWING, WIRE_ABORT_RECORD},
        {{-3, 1, 4, TEXT('b', 'a', 'd', 0)}, 16, WIRE_FLOWING, WIRE_ABORT_RECORD},
        {{-3, 1}, 8, WIRE_ENDED, WIRE_ABORT_RECORD},
        {{1}, 4, WIRE_ENDED, WIRE_ABORT_RECORD},
        {{3, 1, -1}, 12, WIRE_FLOWING, WIRE_NONSENSE},
        {{-3, 1, INT32_MAX}, 12, WIRE_FLOWING, WIRE_NONSENSE},
        {{WIRE_MAILBOX_VERSION, 1}, 8, WIRE_FLOWING, WIRE_MAILBOX_HELLO},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        struct wire_greeting greeting =
            wire_parse_greeting(reader_of(rows[i].words, rows[i].length), rows[i].flow);

        ck_assert_msg(greeting.opening == rows[i].opening && greeting.rank == 1, "row %zu", i);
    }
}

START_TEST(a_request_is_read_back_only_when_whole)
{
    const enum pattern_kind kind = (enum pattern_kind)_i;
    const struct pattern_call call = {kind, pattern_has_root(kind) ? 2 : 0,
                                      kind == PATTERN_BARRIER ? 0 : 7};
    const struct wire_sender sender = {.rank = 2, .ranks = 3};
    int32_t header[WIRE_HEADER_WORDS];
    size_t length = wire_encode_request(&call, 0, header);
    struct wire_request request;
    struct error err;

    for (size_t cut = 0; cut < length; cut++)
        ck_assert_int_eq(wire_parse_request(reader_of(header, cut), &sender, &request, &err), 0);
    ck_assert_int_eq(wire_parse_request(reader_of(header, length), &sender, &request, &err), 1);
    ck_assert(request.call.kind == kind && request.call.root == call.root &&
              request.call.size == call.size);
    ck_assert_uint_eq(request.header_length, length);
}

static const struct {
    int32_t header[WIRE_HEADER_WORDS];
    uint32_t ranks;
    const char *why;
} refusals[] = {
    {{-1}, 2, "unknown pmgr operation"},
    {{WIRE_AGGREGATE, 1}, 2, "unknown pmgr operation"},
    {{WIRE_GATHER, -1, 1}, 2, "root -1"},
    {{WIRE_ALLGATHER, INT32_MIN}, 2, "cannot be negative"},
    {{WIRE_ALLGATHER, (1 << 29) + 1}, 2, "past the limit"},
    {{WIRE_ALLTOALL, 1 << 16}, 1 << 24, "past the limit"}, /* 2^64 bytes in all */
};

START_TEST(bad_requests_are_refused)
{
    const struct wire_sender sender = {.ranks = refusals[_i].ranks};
    struct reader bytes = reader_of(refusals[_i].header, sizeof(refusals[_i].header));
    struct wire_request request;
    struct error err;

    ck_assert_int_eq(wire_parse_request(bytes, &sender, &request, &err), -1);
    ck_assert_ptr_nonnull(strstr(err.text, refusals[_i].why));
}

TCase *wire_case(void)
{
    TCase *tcase = tcase_create("wire");

    tcase_add_test(tcase, a_hello_is_told_from_an_abort);
    tcase_add_loop_test(tcase, a_request_is_read_back_only_when_whole, 0, PATTERN_AGGREGATE);
    ADD_TABLE_TEST(tcase, bad_requests_are_refused, refusals);
    return tcase;
}
