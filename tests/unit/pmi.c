#include "common/must.h"
#include "mpi/pmi/store.h"
#include "mpi/pmi/wire.h"
#include "mpi/world/layout.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const values[] = {"plain", "", ";", ";;a;", "a=b c", " lead"};

START_TEST(a_value_survives_either_version_and_is_read_only_when_whole)
{
    static struct pmi_draft draft;
    static struct pmi_message message;

    for (int is_v2 = 0; is_v2 <= 1; is_v2++) {
        pmi_wire_begin(&draft, is_v2, "put", "");
        pmi_wire_put(&draft, "key", "k");
        pmi_wire_put(&draft, "value", values[_i]);
        ck_assert_int_eq(pmi_wire_end(&draft), 0);
        for (size_t length = 0; length < draft.length; length++)
            ck_assert_int_eq(pmi_wire_parse(draft.bytes, length, &message), 0);
        ck_assert_int_eq(pmi_wire_parse(draft.bytes, sizeof(draft.bytes), &message),
                         (ssize_t)draft.length);
        ck_assert_pstr_eq(pmi_wire_field(&message, "key"), "k");
        ck_assert_pstr_eq(pmi_wire_field(&message, "value"), values[_i]);
    }
}

static const char *const malformed[] = {"\n",     "cmd\n",  "     5cmd=x",
                                        "0     ", "999999", "1x    cmd=a;"};

START_TEST(malformed_messages_are_refused)
{
    static struct pmi_message message;

    ck_assert_int_eq(pmi_wire_parse(malformed[_i], strlen(malformed[_i]), &message), -1);
}

START_TEST(a_reader_keeps_up_with_a_growing_store_and_cannot_write)
{
    struct store writer;
    struct store reader;
    char key[16];

    ck_assert_int_eq(store_create(&writer), 0);
    ck_assert_int_eq(store_open(&reader, dup(writer.fd)), 0);
    for (int i = 0; i < 400000; i++) {
        snprintf(key, sizeof(key), "k%d", i % 200000);
        must_succeed(store_put(&writer, STORE_STEP, key, i < 200000 ? "old" : key));

        const char *value = store_get(&reader, STORE_STEP, key);

        if (!value || strcmp(value, i < 200000 ? "old" : key) != 0)
            ck_abort_msg("%s", key);
    }
    ck_assert_ptr_null(store_get(&reader, STORE_NODE, "k1"));
    ck_assert_ptr_eq(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, reader.fd, 0), MAP_FAILED);
    store_close(&reader);
    store_close(&writer);
}

/* Each digit is a rank's node. */
static const struct {
    const char *nodes;
    const char *mapping;
} layouts[] = {
    {"0", "(vector,(0,1,1))"},
    {"00112233", "(vector,(0,4,2))"},
    {"0123012301", "(vector,(0,4,1))"},
    {"0001", "(vector,(0,1,3),(1,1,1))"},
    {"01010002", "(vector,(0,2,1),(0,2,1),(0,1,3),(2,1,1))"},
    {"2102", "(vector,(0,3,1))"},
};

START_TEST(the_mapping_places_every_rank)
{
    const char *nodes = layouts[_i].nodes;
    uint32_t count = (uint32_t)strlen(nodes);
    struct buffer *seats = buffer_create();
    char mapping[64];

    for (char digit = '3'; digit >= '0'; digit--) {
        uint32_t ranks[16];
        struct layout_node node = {.name = "n", .applications = 1, .ranks = ranks};

        for (uint32_t rank = 0; rank < count; rank++) {
            if (nodes[rank] == digit)
                ranks[node.rank_count++] = rank;
        }
        if (node.rank_count > 0)
            layout_put_seat(seats, &node);
    }

    struct layout *layout = layout_decode(reader_of(seats->data, seats->length), count);

    ck_assert(layout && layout_format_mapping(layout, mapping, sizeof(mapping)));
    ck_assert_str_eq(mapping, layouts[_i].mapping);
    ck_assert(!layout_format_mapping(layout, mapping, strlen(layouts[_i].mapping)));
    ck_assert_ptr_null(layout_decode(reader_of(seats->data, seats->length), count + 1));
    ck_assert_ptr_null(layout_decode(reader_of(seats->data, seats->length - 1), count));
    layout_destroy(layout);
    buffer_release(seats);
}

TCase *pmi_case(void)
{
    TCase *tcase = tcase_create("pmi");

    ADD_TABLE_TEST(tcase, a_value_survives_either_version_and_is_read_only_when_whole, values);
    ADD_TABLE_TEST(tcase, malformed_messages_are_refused, malformed);
    tcase_add_test(tcase, a_reader_keeps_up_with_a_growing_store_and_cannot_write);
    ADD_TABLE_TEST(tcase, the_mapping_places_every_rank, layouts);
    return tcase;
}
