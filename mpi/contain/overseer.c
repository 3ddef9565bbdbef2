#include "mpi/contain/overseer.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/text.h"
#include "mpi/contain/desk.h"
#include "mpi/contain/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    CAUSE_PATIENCE_MS = 50, /* how long a failure waits for the one that caused it */
    NOTICES_MAX = 32,
    PARTING_TIMEOUT_MS = 1500,
    ROW_GAP_US = 500000, /* the longest between accounts that are still streaming in */
};

struct overseer {
    struct event_base *base;
    const struct control_setup *setup;
    overseer_voice *tell_srun;
    struct tree *tree;
    struct journal *journal;
    struct desk *desk;
    char **rows; /* by rank, once its tree is empty */
    uint32_t row_count;
    uint64_t last_row_us;
    uint8_t highest_exit_code;
    bool overrules_slurm;
    uint32_t notice_count;

    struct event *patience;
    struct bulletin cause;
    struct error cause_text;
    bool has_cause;
    bool ends_step;
    uint32_t *failed; /* ranks, in order of arrival */
    uint32_t failed_count;
};

[[gnu::format(printf, 3, 4)]]
static void say(struct overseer *overseer, enum control_outcome outcome, const char *format, ...)
{
    struct control_report report = {.outcome = outcome,
                                    .exit_code = (uint8_t)overseer->cause.number};
    va_list args;

    va_start(args, format);
    vsnprintf(report.message.text, sizeof(report.message.text), format, args);
    va_end(args);
    overseer->tell_srun(&report);
}

static void on_patience_over(int, short, void *arg)
{
    struct overseer *overseer = arg;

    say(overseer, overseer->ends_step ? CONTROL_FAILED : CONTROL_BLAME, "%s",
        overseer->cause_text.text);
}

void overseer_decide(struct overseer *overseer)
{
    if (!timer_running(overseer->patience))
        return;
    event_del(overseer->patience);
    on_patience_over(-1, 0, overseer);
}

/* The nodes' clocks may differ, so a rank that we killed comes before one that may have noticed. */
static bool is_likelier_cause(const struct bulletin *failure, const struct bulletin *cause)
{
    return failure->kind != cause->kind ? failure->kind > cause->kind
                                        : failure->time_us < cause->time_us;
}

static void on_failure(struct overseer *overseer, const struct bulletin *failure)
{
    bool ends_step = overseer->setup->fails_step || failure->kind == BULLETIN_TROUBLE;
    bool is_news = !tree_is_ending(overseer->tree) && (ends_step || !overseer->has_cause);

    overseer->overrules_slurm = true;
    if (overseer->failed_count < tree_shape(overseer->tree)->ranks)
        overseer->failed[overseer->failed_count++] = failure->rank;
    if (timer_running(overseer->patience) ? !is_likelier_cause(failure, &overseer->cause)
                                          : !is_news)
        return;
    if (!timer_running(overseer->patience))
        timer_start(overseer->patience, CAUSE_PATIENCE_MS);
    overseer->has_cause = true;
    overseer->ends_step = ends_step;
    overseer->cause = *failure;
    error_set(&overseer->cause_text, "%s", failure->text);
    if (ends_step)
        tree_end(overseer->tree);
}

static void on_final(struct overseer *overseer, const struct bulletin *final)
{
    if (overseer->rows[final->rank])
        return;
    overseer->rows[final->rank] = must_have(strdup(final->text));
    overseer->row_count++;
    overseer->last_row_us = clock_now_us();
    overseer->highest_exit_code = MAX(overseer->highest_exit_code, (uint8_t) final->number);
}

static bool hear(struct overseer *overseer, struct reader body)
{
    struct bulletin bulletin;

    if (!bulletin_decode(&body, &bulletin) || bulletin.rank >= tree_shape(overseer->tree)->ranks)
        return false;
    switch (bulletin.kind) {
    case BULLETIN_ROUTINE:
    case BULLETIN_NOTABLE:
    case BULLETIN_MILESTONE:
    case BULLETIN_DROPPED:
        journal_add(overseer->journal, &bulletin);
        break;
    case BULLETIN_FAILED:
    case BULLETIN_KILLED:
    case BULLETIN_TROUBLE:
        on_failure(overseer, &bulletin);
        break;
    case BULLETIN_PARDONED:
        overseer->overrules_slurm = true;
        break;
    case BULLETIN_NOTICE:
        if (overseer->notice_count++ < NOTICES_MAX)
            say(overseer, CONTROL_NOTICE, "%s", bulletin.text);
        break;
    case BULLETIN_FINAL:
        on_final(overseer, &bulletin);
        break;
    default:
        break;
    }
    desk_hear(overseer->desk, &bulletin);
    return true;
}

static bool on_bulletins(void *overseer, int, struct reader *body)
{
    do {
        if (!hear(overseer, reader_bytes(body)))
            return false;
    } while (body->left > 0);
    return true;
}

void overseer_open(struct overseer *overseer, struct tree *tree)
{
    overseer->tree = tree;
    overseer->rows = must_allocate(tree_shape(tree)->ranks, sizeof(*overseer->rows));
    overseer->failed = must_allocate(tree_shape(tree)->ranks, sizeof(*overseer->failed));
    tree_subscribe(tree, MESSAGE_BULLETIN, on_bulletins, overseer);
    desk_open(overseer->desk, tree, overseer->rows);
}

bool overseer_is_collecting(const struct overseer *overseer)
{
    return overseer && overseer->row_count > 0 &&
           overseer->row_count < tree_shape(overseer->tree)->ranks &&
           clock_now_us() - overseer->last_row_us < ROW_GAP_US;
}

struct desk *overseer_desk(const struct overseer *overseer)
{
    return overseer->desk;
}

static void sum_up(struct overseer *overseer)
{
    const struct journal_losses *losses = journal_losses(overseer->journal);
    char ranks[256];

    if (!overseer->setup->fails_step && !overseer->ends_step && overseer->failed_count > 1) {
        qsort(overseer->failed, overseer->failed_count, sizeof(uint32_t), text_compare_ranks);
        text_format_ranks(ranks, sizeof(ranks), overseer->failed, overseer->failed_count);
        say(overseer, CONTROL_NOTICE, "%u ranks failed in all: %s", overseer->failed_count, ranks);
    }
    if (overseer->notice_count > NOTICES_MAX)
        say(overseer, CONTROL_NOTICE,
            "%u more notices were left out; --contain-events has them all",
            overseer->notice_count - NOTICES_MAX);
    if (losses->error)
        say(overseer, CONTROL_BLAME, "--contain-events: cannot write to the file: %s",
            strerror(losses->error));
    if (losses->dropped > 0)
        say(overseer, CONTROL_NOTICE, "%" PRIu64 " events were dropped%s", losses->dropped,
            losses->error ? "" : ", as they came faster than they could be passed on");
}

static void print_report(struct overseer *overseer)
{
    char *text = report_write(overseer->rows, tree_shape(overseer->tree)->ranks);

    for (char *rest = text; rest;)
        say(overseer, CONTROL_LINE, "%s", strsep(&rest, "\n"));
    free(text);
}

/* Give the readers of events and rows a moment to take what is left. */
static void see_readers_off(struct overseer *overseer)
{
    const struct timeval moment = {.tv_usec = 10000};

    desk_close(overseer->desk);
    for (int waited_ms = 0;
         waited_ms < PARTING_TIMEOUT_MS &&
         (journal_is_behind(overseer->journal) || desk_is_behind(overseer->desk));
         waited_ms += 10) {
        event_base_loopexit(overseer->base, &moment);
        event_base_dispatch(overseer->base);
    }
    journal_close(overseer->journal);
}

void overseer_conclude(struct overseer *overseer, struct control_report *done)
{
    overseer_decide(overseer);
    see_readers_off(overseer);
    if (!overseer->tree)
        return;
    sum_up(overseer);
    if (overseer->setup->report)
        print_report(overseer);
    done->exit_code = overseer->highest_exit_code;
    done->has_exit_code =
        overseer->overrules_slurm &&
        (done->exit_code != 0 || overseer->row_count == tree_shape(overseer->tree)->ranks);
}

struct overseer *overseer_create(struct event_base *base, const struct control_setup *setup,
                                 int events, overseer_voice *tell_srun)
{
    struct overseer *overseer = must_allocate(1, sizeof(*overseer));

    *overseer = (struct overseer){.base = base, .setup = setup, .tell_srun = tell_srun};
    overseer->patience = timer_new(base, on_patience_over, overseer);
    overseer->journal = journal_create(base, events, setup->job, setup->step);
    overseer->desk = desk_create(setup, overseer->journal);
    return overseer;
}

void overseer_destroy(struct overseer *overseer)
{
    if (!overseer)
        return;
    desk_destroy(overseer->desk);
    journal_destroy(overseer->journal);
    for (uint32_t rank = 0; overseer->tree && rank < tree_shape(overseer->tree)->ranks; rank++)
        free(overseer->rows[rank]);
    free(overseer->rows);
    free(overseer->failed);
    event_free(overseer->patience);
    free(overseer);
}
