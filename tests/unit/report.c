#include "mpi/contain/report.h"
#include "common/must.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

/* Rank 7 uses ten times the CPU of the others, and rank 9's row never comes. */
static char *report_of(uint32_t count)
{
    char **rows = must_allocate(count, sizeof(*rows));

    for (uint32_t rank = 0; rank < count; rank++) {
        if (rank != 9)
            must_succeed(asprintf(
                &rows[rank], "{\"rank\":%u,\"node\":\"n\",\"state\":\"exited\",\"cpu_user_s\":%d}",
                rank, rank == 7 ? 50 : 5));
    }

    char *text = report_write(rows, count);

    for (uint32_t rank = 0; rank < count; rank++)
        free(rows[rank]);
    free(rows);
    return text;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;

    while ((text = strstr(text, part))) {
        count++;
        text++;
    }
    return count;
}

START_TEST(a_small_step_shows_every_rank_and_marks_the_outlier)
{
    char *text = report_of(8);

    ck_assert_int_eq(count_of(text, "exited"), 8);
    ck_assert_int_eq(count_of(text, "* USER+"), 1);
    ck_assert_int_eq(count_of(text, "85.00s"), 1);
    free(text);
}

START_TEST(a_large_step_is_summed_up)
{
    char *text = report_of(100000);

    ck_assert_int_eq(count_of(text, "exited"), 1);
    ck_assert_int_eq(count_of(text, "100000 ranks, of which 1 failed or are outliers"), 1);
    ck_assert_int_eq(count_of(text, "1 ranks never came"), 1);
    ck_assert_int_lt(count_of(text, "\n"), 10);
    free(text);
}

TCase *report_case(void)
{
    TCase *tcase = tcase_create("report");

    tcase_add_test(tcase, a_small_step_shows_every_rank_and_marks_the_outlier);
    tcase_add_test(tcase, a_large_step_is_summed_up);
    return tcase;
}
