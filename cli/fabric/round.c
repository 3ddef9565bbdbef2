#include "cli/fabric/round.h"

#include "cli/fabric/news.h"
#include "common/clock.h"
#include "fabric/model/snapshot.h"
#include "fabric/slurm/adapters.h"
#include "fabric/sweep/turn.h"
#include "fabric/sweep/verdict.h"
#include "fabric/transport/transport.h"

#include <err.h>
#include <errno.h>
#include <unistd.h>

struct progress {
    int turn;
    struct news news;
    bool is_interrupted;
};

sigset_t round_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static const char *on_tick(struct survey *survey)
{
    struct progress *progress = survey->arg;
    sigset_t pending;

    news_show_progress(&progress->news, survey);
    sigpending(&pending);

    bool is_stopped = sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);

    progress->is_interrupted =
        is_stopped || sigismember(&pending, SIGHUP) || turn_is_wanted(progress->turn);
    if (!progress->is_interrupted)
        return nullptr;
    return is_stopped ? "the sweep was stopped" : "a new sweep was asked for";
}

static int fail(const struct error *trouble)
{
    warnx("%s", trouble->text);
    return EXIT_FAILURE;
}

static struct fabric *recall(const struct config *config, struct error *trouble)
{
    struct fabric *fabric = snapshot_load(config->snapshot, trouble);

    if (fabric || (errno != ENOENT && errno != EBADMSG))
        return fabric;
    if (errno == EBADMSG)
        warnx("%s; starting afresh", trouble->text);
    return fabric_create();
}

static void forget_absent_links(struct fabric *fabric)
{
    for (struct link *link = TAILQ_FIRST(&fabric->links), *next = nullptr; link; link = next) {
        next = TAILQ_NEXT(link, next);
        if (!link->is_seen || link->state <= LINK_DOWN)
            fabric_disconnect(fabric, link);
    }
}

static void claim_adapters(struct fabric *fabric)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    FOR_EACH_DEVICE (device, fabric) {
        if (device->is_met)
            fabric_set_text(&device->node, host, sizeof(host));
    }
}

/* Neither a full disk nor a dead controller keeps the findings from the other. */
static int conclude(const struct round *round, struct survey *survey, struct progress *progress)
{
    struct fabric *fabric = survey->fabric;
    struct publication done = {};
    struct board board = {};
    struct error trouble;
    int status = EXIT_SUCCESS;

    if (survey->transport == &host_transport)
        claim_adapters(fabric);
    /* What an interrupted sweep did not reach is no news for Slurm. */
    if (round->tells_slurm && !progress->is_interrupted &&
        board_load(&board, nullptr, &trouble) < 0)
        status = fail(&trouble);
    if (board.nodes)
        adapters_map(fabric, &board);
    verdict_pass(fabric, round->config);
    if (snapshot_save(fabric, round->config->snapshot, &trouble) < 0)
        status = fail(&trouble);
    if (board.nodes && publish(fabric, round->config, &board, &done, &trouble) < 0)
        status = fail(&trouble);
    news_tell(&progress->news, survey, board.nodes ? &done : nullptr);
    board_clear(&board);
    return status;
}

int round_run(const struct round *round)
{
    struct error trouble;
    struct progress progress = {
        .turn = turn_take(round->config->snapshot, !round->is_service, &trouble),
        .news = {.json = round->json, .is_terse = round->is_service, .start_us = clock_now_us()}};
    struct survey survey = {round->config, .wants_sensors = round->wants_sensors, .tick = on_tick,
                            .arg = &progress};

    if (progress.turn < 0)
        return fail(&trouble);
    survey.fabric = recall(round->config, &trouble);

    int status =
        survey.fabric && survey_run(&survey, &trouble) == 0 ? EXIT_SUCCESS : fail(&trouble);

    if (status == EXIT_SUCCESS && round->forgets && !survey.cut)
        forget_absent_links(survey.fabric);
    /* A blind service must not leave links at ok; but a slip at the prompt changes nothing. */
    if (status == EXIT_SUCCESS ||
        (round->is_service && survey.fabric && !TAILQ_EMPTY(&survey.fabric->links)))
        status |= conclude(round, &survey, &progress);
    fabric_destroy(survey.fabric);
    close(progress.turn);
    return status;
}

int round_restore(const struct round *round)
{
    struct error trouble;
    struct publication done;
    struct board board = {};
    int turn = turn_take(round->config->snapshot, false, &trouble);
    struct fabric *fabric = turn >= 0 ? snapshot_load(round->config->snapshot, &trouble) : nullptr;
    bool is_done = fabric && board_load(&board, nullptr, &trouble) == 0 &&
                   publish(fabric, round->config, &board, &done, &trouble) == 0;

    board_clear(&board);
    fabric_destroy(fabric);
    if (turn >= 0)
        close(turn);
    return is_done ? EXIT_SUCCESS : fail(&trouble);
}
