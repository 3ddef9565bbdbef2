#include "cli/fabric/news.h"

#include "common/clock.h"
#include "common/must.h"
#include "fabric/model/label.h"
#include "fabric/view/view.h"

#include <err.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    QUIET_US = 1000000,
    TERMINAL_PERIOD_US = 200000,
    LOG_PERIOD_US = 5000000,
    LINKS_TOLD = 20
};

#define CLEAR_LINE "\r\033[K"

void news_show_progress(struct news *news, const struct survey *survey)
{
    uint64_t now_us = clock_now_us();

    if (now_us - news->start_us < (news->is_terse ? LOG_PERIOD_US : QUIET_US))
        return;

    bool is_terminal = isatty(STDERR_FILENO);

    if (news->shown_us &&
        now_us - news->shown_us < (is_terminal ? TERMINAL_PERIOD_US : LOG_PERIOD_US))
        return;
    news->shown_us = now_us;
    fprintf(stderr, "%s%s: %u devices found, %u modules read, %u to go, %" PRIu64 " timeouts%s",
            is_terminal ? CLEAR_LINE : "", survey->stage, survey->devices_met,
            survey->identities + survey->sensor_sets, survey->cables_left, survey->timeouts,
            is_terminal ? "" : "\n");
}

static size_t tell_links(const struct fabric *fabric)
{
    size_t count = 0;

    for (enum verdict verdict = VERDICTS; verdict-- > 0;) {
        FOR_EACH_LINK (link, fabric) {
            char finding[3 * FABRIC_TEXT_MAX];

            if (!link->is_news || link->verdict != verdict || count++ >= LINKS_TOLD)
                continue;
            finding[0] = '\0';
            label_finding(link, finding, sizeof(finding));
            printf("%s: %s\n", verdict_names[verdict], finding);
        }
    }
    if (count > LINKS_TOLD)
        printf("and %zu more changes; see srig fabric show\n", count - LINKS_TOLD);
    return count;
}

static void tell_json(const struct survey *survey, const unsigned counts[VERDICTS], double seconds,
                      const struct publication *done)
{
    json_t *object = must_have(
        json_pack("{sb si si si sI sI sf si si}", "partial", survey->cut != nullptr, "devices",
                  survey->devices_met, "identities_read", survey->identities, "sensors_read",
                  survey->sensor_sets, "requests", (json_int_t)survey->requests, "timeouts",
                  (json_int_t)survey->timeouts, "seconds", seconds, "nodes", done ? done->nodes : 0,
                  "slurm_updates", done ? done->updates : 0));

    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
        json_object_set_new(object, verdict_names[verdict], json_integer(counts[verdict]));
    json_dumpf(object, stdout, VIEW_JSON_FLAGS);
    putchar('\n');
    json_decref(object);
}

void news_tell(const struct news *news, const struct survey *survey, const struct publication *done)
{
    double seconds = (double)(clock_now_us() - news->start_us) / 1e6;
    unsigned counts[VERDICTS] = {};
    unsigned links = 0;

    if (news->shown_us && isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    if (survey->cut)
        warnx("the sweep is partial: %s", survey->cut);
    if (done && done->spared > 0)
        warnx("not draining %u nodes: that is past drain-limit, so the fault may be the fabric's",
              done->spared);
    FOR_EACH_LINK (link, survey->fabric) {
        counts[link->verdict]++;
        links++;
    }
    if (news->json) {
        tell_json(survey, counts, seconds, done);
        return;
    }
    if (tell_links(survey->fabric) == 0 && news->is_terse && !(done && done->updates > 0))
        return;
    printf("%u links: %u ok", links, counts[VERDICT_OK]);
    for (enum verdict verdict = VERDICT_OK + 1; verdict < VERDICTS; verdict++) {
        if (counts[verdict] > 0)
            printf(", %u %s", counts[verdict], verdict_names[verdict]);
    }
    printf(". Read %u identities in %" PRIu64 " requests and %.2f s.", survey->identities,
           survey->requests, seconds);
    if (done)
        printf(" Sent Slurm %u updates for %u nodes.", done->updates, done->nodes);
    putchar('\n');
}
