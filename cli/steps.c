/* srig steps JOB, for a root agent: each step, its srun's pid and its srun's address, on a line. */
#include "cli/srig.h"
#include "cli/target.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

int srig_steps(int argc, char *argv[])
{
    struct target_steps steps = {};
    struct net_address address;
    struct target target;
    struct error err;

    if (argc != 2 || target_parse(argv[1], &target) < 0)
        errx(SRIG_EXIT_USAGE, "name a job");
    if (target_find(&target, &steps, &err) < 0)
        errx(EXIT_FAILURE, "%s", err.text);
    for (const struct target_step *it = steps.all; it < steps.all + steps.count; it++) {
        if (target_resolve(it, &address, &err) == 0)
            printf("%u %u %s\n", it->step, it->srun_pid, address.host);
    }
    free(steps.all);
    return EXIT_SUCCESS;
}
