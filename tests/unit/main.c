#include "tests/unit/unit.h"

#include <stdlib.h>

int main(void)
{
    TCase *const cases[] = {cable_case(), coll_case(),   fabric_case(), flow_case(), limits_case(),
                            pmi_case(),   report_case(), text_case(),   wire_case()};
    Suite *suite = suite_create("rigging");

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        tcase_set_timeout(cases[i], 60);
        suite_add_tcase(suite, cases[i]);
    }

    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_ENV);

    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
