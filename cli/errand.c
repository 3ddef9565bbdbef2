#include "cli/errand.h"

#include "cli/call.h"
#include "cli/rows.h"
#include "cli/srig.h"
#include "common/loop.h"
#include "common/process.h"

#include <err.h>
#include <grp.h>
#include <string.h>

enum {
    CALLS_MAX = 64 /* at a time, for orders that are soon answered */
};

struct run {
    const struct errand *errand;
    struct target_steps steps;
    struct call_plan plan;
    json_t *rows;
    size_t started;
    size_t finished;
    size_t answered;
    size_t ended; /* before they could be called */
    int status;
};

static error_t parse_shared(int key, char *text, struct argp_state *state)
{
    struct errand *errand = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = errand;
    } else if (key == 'j' || key == 'J') {
        errand->json = true;
    } else if (key == ARGP_KEY_ARG && errand->target.job == 0) {
        if (target_parse(text, &errand->target) < 0)
            argp_error(state, "'%s' is not " TARGET_FORM ", such as 123, 123.0 or 123.0:0,4-7",
                       text);
    } else if (key == ARGP_KEY_END && errand->target.job == 0) {
        argp_error(state, "name a job, as " TARGET_FORM);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void on_text(void *arg, const char *text)
{
    struct run *run = arg;

    if (run->errand->on_events)
        run->errand->on_events(run->errand, text);
    else
        json_array_append_new(run->rows, json_loads(text, 0, nullptr));
}

/* A step that has just ended is no fault; nor is one that is not contained, beside one that is. */
static void on_ended(void *arg, const struct target_step *step, enum call_end end, const char *why)
{
    struct run *run = arg;

    run->finished++;
    if (end == CALL_ANSWERED) {
        run->answered++;
    } else if (end == CALL_UNANSWERED && !target_step_runs(step)) {
        run->ended++;
    } else if (end == CALL_UNANSWERED) {
        warnx("step %u.%u was not started with --contain, or its srun is out of reach (%s)",
              step->job, step->step, why);
    } else {
        warnx("step %u.%u: %s", step->job, step->step, why);
        run->status = EXIT_FAILURE;
    }
    if (run->started < run->steps.count)
        call_start(&run->plan, &run->steps.all[run->started++]);
}

static void on_timeout(int, short, void *)
{
    errx(SRIG_EXIT_TIMEOUT, "timed out; srig ps shows what is still running");
}

/* Agents talk only to their own user. */
static int become_owner(const struct target_steps *steps, struct error *err)
{
    if (geteuid() == steps->uid ||
        (setgroups(0, nullptr) == 0 && setgid(steps->gid) == 0 && setuid(steps->uid) == 0))
        return 0;
    return error_set(err, "cannot act as user %u: %m", steps->uid);
}

static void call_steps(struct run *run)
{
    enum order_verb verb = run->plan.order.verb;
    size_t at_once = verb == ORDER_WAIT || verb == ORDER_FOLLOW ? SIZE_MAX : CALLS_MAX;
    struct event *timeout = timer_new(run->plan.base, on_timeout, nullptr);
    uint64_t ms = run->errand->timeout_ms;

    process_allow_descriptors();
    while (run->started < run->steps.count && run->started < at_once)
        call_start(&run->plan, &run->steps.all[run->started++]);
    if (ms != 0)
        event_add(timeout, &(struct timeval){(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)});
    while (run->finished < run->steps.count)
        event_base_loop(run->plan.base, EVLOOP_ONCE);
    event_free(timeout);
}

static int complain_of_no_step(const struct run *run)
{
    const struct target *target = &run->errand->target;

    if (run->steps.is_pending)
        warnx("job %u has not started", target->job);
    else if (target->has_step)
        warnx("step %u.%u is not running; squeue --steps lists those that are", target->job,
              target->step);
    else
        warnx("job %u has no step running", target->job);
    return run->plan.order.verb == ORDER_WAIT && !run->steps.is_pending ? EXIT_SUCCESS
                                                                        : EXIT_FAILURE;
}

static int carry_out(struct run *run)
{
    struct error err;

    if (target_find(&run->errand->target, &run->steps, &err) < 0 ||
        (run->steps.count > 0 &&
         (site_ask(&run->plan.site, &err) < 0 || become_owner(&run->steps, &err) < 0))) {
        warnx("%s", err.text);
        return EXIT_FAILURE;
    }
    call_steps(run);
    if (run->ended == run->steps.count)
        return complain_of_no_step(run);
    return run->answered > 0 ? run->status : EXIT_FAILURE;
}

int errand_run(struct errand *errand, const struct argp *own, int argc, char *argv[])
{
    static const struct call_ops ops = {on_text, on_ended};
    static const struct argp_option options[] = {{"json", 'j', nullptr, 0, "Print JSON", 0},
                                                 {nullptr, 'J', nullptr, OPTION_ALIAS, nullptr, 0},
                                                 {}};
    const struct argp_child children[] = {{.argp = own}, {}};
    const struct argp parser = {options, parse_shared, TARGET_FORM, .children = children};
    struct run run = {.errand = errand, .rows = must_have(json_array())};

    argp_parse(&parser, argc, argv, 0, nullptr, errand);
    errand->order.ranks = errand->target.ranks;
    run.plan = (struct call_plan){
        .base = must_have(event_base_new()), .order = errand->order, .ops = &ops, .arg = &run};

    int status = carry_out(&run);

    if (!errand->on_events && (status == EXIT_SUCCESS || run.answered > 0) &&
        rows_show(run.rows, errand) < 0)
        status = EXIT_FAILURE;
    json_decref(run.rows);
    event_base_free(run.plan.base);
    free(run.steps.all);
    return status;
}
