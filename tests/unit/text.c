#include "common/text.h"
#include "common/reader.h"
#include "tests/unit/unit.h"

static const struct {
    const char *text;
    uint32_t seconds;
} durations[] = {
    {"90s", 90},           {" 90 S ", 90},    {"10", 600},
    {"1h30m", 5400},       {"2:30", 150},     {"1:30:00", 5400},
    {"1-0", 86400},        {"1-2:03", 93780}, {"2 Hours\r", 7200},
    {"1-00:00:01", 86401}, {"UNLIMITED", 0},  {"0", 0},
    {"1.5h", 5400},        {"1ms", 1},
};

static const char *const bad_durations[] = {
    "", "s", "-1", "1.h", "1m1h", "1h30", "1:2:3:4", "1-", "5 parsecs", "99999999999", "50000d",
};

START_TEST(durations_are_read_as_people_write_them)
{
    uint32_t seconds = 1;

    ck_assert_int_eq(text_parse_duration(durations[_i].text, &seconds), 0);
    ck_assert_uint_eq(seconds, durations[_i].seconds);
}

START_TEST(other_durations_are_refused)
{
    uint32_t seconds = 0;

    ck_assert_int_eq(text_parse_duration(bad_durations[_i], &seconds), -1);
}

START_TEST(escaping_leaves_one_printable_line)
{
    char out[32];

    text_escape(out, sizeof(out), "a\n\x1b\0\xff", 5);
    ck_assert_str_eq(out, "a\\n\\x1b\\x00\\xff");
    text_escape(out, 6, "\x01\x02", 2);
    ck_assert_str_eq(out, "\\x01");
    text_escape(out, 6, "abcdefg", 7);
    ck_assert_str_eq(out, "abcde");
}

START_TEST(nothing_is_appended_past_the_room)
{
    char out[16] = "abcdef";

    text_append(out, 4, "ghi");
    ck_assert_str_eq(out, "abcdef");
    text_append(out, 8, "ghi");
    ck_assert_str_eq(out, "abcdefg");
}

START_TEST(rank_lists_are_folded_and_cut)
{
    uint32_t ranks[100] = {0, 4, 5, 6, 7, 9};
    char out[40];

    text_format_ranks(out, sizeof(out), ranks, 6);
    ck_assert_str_eq(out, "0,4-7,9");
    for (uint32_t i = 0; i < ARRAY_LENGTH(ranks); i++)
        ranks[i] = 2 * i;
    text_format_ranks(out, sizeof(out), ranks, ARRAY_LENGTH(ranks));
    ck_assert_str_eq(out, "0,2,4,6,8,10,12,...");
}

START_TEST(rank_lists_are_read)
{
    static const char *const bad[] = {"", "1,", ",1", "3-2", "1-", "a", "1 2", "99999999999"};
    uint32_t highest = 0;

    ck_assert_int_eq(text_check_ranks("9, 4-7,0", &highest), 0);
    ck_assert_uint_eq(highest, 9);
    ck_assert(text_lists_rank("9, 4-7,0", 7) && !text_lists_rank("9, 4-7,0", 8));
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        ck_assert_int_eq(text_check_ranks(bad[i], &highest), -1);
}

START_TEST(a_reader_stops_at_the_end)
{
    struct reader reader = reader_of("\0\0\1\2ab", 6);

    ck_assert_uint_eq(reader_u32(&reader), 258);
    ck_assert_str_eq(reader_string(&reader), "");
    ck_assert(reader.overrun);
    ck_assert_ptr_null(reader_take(&reader, 1));
}

TCase *text_case(void)
{
    TCase *tcase = tcase_create("text");

    ADD_TABLE_TEST(tcase, durations_are_read_as_people_write_them, durations);
    ADD_TABLE_TEST(tcase, other_durations_are_refused, bad_durations);
    tcase_add_test(tcase, escaping_leaves_one_printable_line);
    tcase_add_test(tcase, nothing_is_appended_past_the_room);
    tcase_add_test(tcase, rank_lists_are_folded_and_cut);
    tcase_add_test(tcase, rank_lists_are_read);
    tcase_add_test(tcase, a_reader_stops_at_the_end);
    return tcase;
}
