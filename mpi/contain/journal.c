#include "mpi/contain/journal.h"

#include "common/clock.h"
#include "common/loop.h"

#include <errno.h>
#include <event2/buffer.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    RETRY_MS = 10
};

struct journal {
    uint32_t job;
    uint32_t step;
    int file;
    struct evbuffer *unwritten; /* a pipe may take its time */
    struct event *retry;
    uint64_t untold; /* dropped, and the file does not say so yet */
    struct journal_losses losses;
    struct buffer *history;
    uint64_t not_kept;
};

struct journal_line journal_dropped_line(const struct journal *journal, uint64_t count)
{
    struct journal_line line;

    snprintf(line.text, sizeof(line.text),
             "{\"time\":\"%s\",\"job\":%u,\"step\":%u,\"event\":\"dropped\",\"count\":%" PRIu64
             "}\n",
             bulletin_format_time(clock_read_us(CLOCK_REALTIME)).text, journal->job, journal->step,
             count);
    return line;
}

static void put(struct journal *journal, const char *lines)
{
    must_succeed(evbuffer_add(journal->unwritten, lines, strlen(lines)));
}

void journal_close(struct journal *journal)
{
    for (char *line = nullptr;
         (line = evbuffer_readln(journal->unwritten, nullptr, EVBUFFER_EOL_LF)); free(line))
        journal->losses.dropped++;
    if (journal->file >= 0)
        close(journal->file);
    journal->file = -1;
    event_del(journal->retry);
}

static void flush(int, short, void *arg)
{
    struct journal *journal = arg;

    while (journal_is_behind(journal)) {
        if (evbuffer_get_length(journal->unwritten) == 0) {
            put(journal, journal_dropped_line(journal, journal->untold).text);
            journal->untold = 0;
        }
        if (evbuffer_write(journal->unwritten, journal->file) >= 0)
            continue;
        if (errno == EAGAIN || errno == EINTR) {
            timer_start(journal->retry, RETRY_MS);
            return;
        }
        journal->losses.error = errno;
        journal_close(journal);
    }
}

static void write_down(struct journal *journal, const struct bulletin *bulletin)
{
    struct bulletin fitted = bulletin_fit(bulletin, evbuffer_get_length(journal->unwritten));

    if (fitted.kind == BULLETIN_DROPPED || journal->losses.error) {
        journal->losses.dropped += fitted.number;
        journal->untold += fitted.number;
    } else if (journal->file >= 0) {
        put(journal, fitted.text);
    }
    if (!timer_running(journal->retry))
        flush(-1, 0, journal);
}

void journal_add(struct journal *journal, const struct bulletin *bulletin)
{
    write_down(journal, bulletin);
    if (bulletin->kind == BULLETIN_ROUTINE)
        return;
    if (bulletin_fit(bulletin, journal->history->length).kind == BULLETIN_DROPPED)
        journal->not_kept += bulletin->number;
    else
        buffer_put(journal->history, bulletin->text, strlen(bulletin->text));
}

const char *journal_history(struct journal *journal, uint64_t *not_kept)
{
    buffer_put_string(journal->history, "");
    journal->history->length--;
    *not_kept = journal->not_kept;
    return (const char *)journal->history->data;
}

bool journal_has_file(const struct journal *journal)
{
    return journal->file >= 0;
}

bool journal_is_behind(const struct journal *journal)
{
    return journal->file >= 0 &&
           (evbuffer_get_length(journal->unwritten) > 0 || journal->untold > 0);
}

const struct journal_losses *journal_losses(const struct journal *journal)
{
    return &journal->losses;
}

struct journal *journal_create(struct event_base *base, int file, uint32_t job, uint32_t step)
{
    struct journal *journal = must_allocate(1, sizeof(*journal));

    *journal = (struct journal){.job = job, .step = step, .file = file};
    journal->unwritten = must_have(evbuffer_new());
    journal->retry = timer_new(base, flush, journal);
    journal->history = buffer_create();
    return journal;
}

void journal_destroy(struct journal *journal)
{
    journal_close(journal);
    evbuffer_free(journal->unwritten);
    event_free(journal->retry);
    buffer_release(journal->history);
    free(journal);
}
