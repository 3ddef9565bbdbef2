/* The step's events at the root: the user's file, and the failures kept for a late watcher. */
#ifndef RIGGING_JOURNAL_H
#define RIGGING_JOURNAL_H

#include "common/bulletin.h"

#include <event2/event.h>

struct journal_losses {
    uint64_t dropped; /* on the way here, or on the way to the file */
    int error;        /* why the file could not be written, or 0 */
};

/* Takes over the file, which may be -1. */
struct journal *journal_create(struct event_base *base, int file, uint32_t job, uint32_t step);
void journal_destroy(struct journal *journal);

/* Takes a bulletin of events, or of dropped ones. */
void journal_add(struct journal *journal, const struct bulletin *bulletin);

bool journal_has_file(const struct journal *journal);
bool journal_is_behind(const struct journal *journal);

/* Count whatever has not been written as dropped. */
void journal_close(struct journal *journal);

const struct journal_losses *journal_losses(const struct journal *journal);

/* All but the routine events so far, as JSON lines, and a count of any that were not kept. */
const char *journal_history(struct journal *journal, uint64_t *not_kept);

/* The JSON line that stands for events which a reader does not get. */
struct journal_line {
    char text[160];
};

struct journal_line journal_dropped_line(const struct journal *journal, uint64_t count);

#endif
