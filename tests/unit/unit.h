/* Each file offers one case, and main.c runs them all. */
#ifndef RIGGING_UNIT_H
#define RIGGING_UNIT_H

#include "common/array.h"

#include <check.h>
#include <stdint.h>
#include <stdlib.h>

/* Run a test once for each row of a table; Check calls the index _i. */
#define ADD_TABLE_TEST(tcase, test, table) tcase_add_loop_test(tcase, test, 0, ARRAY_LENGTH(table))

/* An assertion of a seeded test. Unlike Check's, it costs nothing while it holds. */
#define HOLD(seed, condition, format, ...)                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("seed %u: " format, seed, __VA_ARGS__);                                   \
    } while (0)

static inline uint32_t unit_random(unsigned *state, uint32_t limit)
{
    return (uint32_t)((uint64_t)rand_r(state) * limit / (RAND_MAX + 1ULL));
}

TCase *cable_case(void);
TCase *coll_case(void);
TCase *fabric_case(void);
TCase *flow_case(void);
TCase *limits_case(void);
TCase *pmi_case(void);
TCase *report_case(void);
TCase *text_case(void);
TCase *wire_case(void);

#endif
