#include "mpi/world/venue.h"

#include "common/loop.h"
#include "mpi/coll/pattern.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    SEARCH_PERIOD_MS = 1000,
    SEARCH_WIDTH = 1024 /* members at a time */
};

struct delegation {
    uint32_t step;
    uint32_t ranks; /* 0 until one of them has come */
    uint32_t present;
    bool is_whole;
};

struct meeting {
    TAILQ_ENTRY(meeting) entry;
    struct venue *venue;
    struct buffer *name;
    struct buffer *data;
    struct letter *guests;
    uint32_t guest_count;
    void *senders; /* their addresses, in a search tree */
    struct delegation *steps;
    size_t step_count;
    struct event *deadline;
    uint32_t number;
    struct event *search;
    uint64_t sought; /* so far */
};

struct venue {
    struct event_base *base;
    struct post *post;
    const struct switchboard *board;
    uint32_t step;
    uint32_t called;
    TAILQ_HEAD(, meeting) meetings; /* the oldest first */
};

static void discard(struct meeting *meeting)
{
    TAILQ_REMOVE(&meeting->venue->meetings, meeting, entry);
    event_free(meeting->deadline);
    event_free(meeting->search);
    buffer_release(meeting->name);
    buffer_release(meeting->data);
    free(meeting->guests);
    tdestroy(meeting->senders, free);
    free(meeting->steps);
    free(meeting);
}

static void adjourn(struct meeting *meeting, enum post_status status)
{
    post_answer_all(meeting->venue->post, meeting->guests, meeting->guest_count, status,
                    reader_of(meeting->data->data, status == POST_OK ? meeting->data->length : 0));
    discard(meeting);
}

static void on_deadline(int, short, void *meeting)
{
    adjourn(meeting, POST_TIMED_OUT);
}

/* The next in turn. Where a step is there whole, each round takes another of its ranks. */
static struct post_address choose(struct meeting *meeting, struct reader members, size_t count)
{
    uint64_t turn = meeting->sought++;

    reader_take(&members, turn % count * sizeof(struct post_address));

    struct post_address member = {.step = reader_u32(&members)};

    member.rank = reader_u32(&members);
    for (size_t i = 0; i < meeting->step_count && member.rank > INT32_MAX; i++) {
        if (meeting->steps[i].step == member.step)
            member.rank = (uint32_t)(turn / count % MAX(meeting->steps[i].ranks, 1U));
    }
    return member;
}

/* Nobody is told of a rank's exit, so a meeting that is kept waiting asks after its members. */
static void on_search(int, short, void *arg)
{
    struct meeting *meeting = arg;
    struct venue *venue = meeting->venue;
    struct reader members = reader_of(meeting->name->data, meeting->name->length);
    struct post_address chosen[SEARCH_WIDTH];
    struct letter letter = {.box = POST_SEEK,
                            .from = {venue->step, POST_ROOT},
                            .answer_box = POST_SOUGHT,
                            .id = meeting->number};
    uint64_t ranks = 0;

    reader_string(&members);
    for (size_t i = 0; i < meeting->step_count; i++)
        ranks += MAX(meeting->steps[i].ranks, 1U);

    size_t count = members.left / sizeof(struct post_address);
    size_t width = count > 0 ? MIN(MAX(ranks, count), (size_t)SEARCH_WIDTH) : 0;

    timer_start(meeting->search, SEARCH_PERIOD_MS);
    for (size_t i = 0; i < width; i++)
        chosen[i] = choose(meeting, members, count);
    /* An answer may end the meeting at once. */
    for (size_t i = 0; i < width; i++) {
        letter.to = chosen[i];
        post_send(venue->post, &letter);
    }
}

static bool on_sought(void *arg, struct letter *letter)
{
    struct venue *venue = arg;
    struct meeting *meeting = TAILQ_FIRST(&venue->meetings);

    while (meeting && meeting->number != letter->id)
        meeting = TAILQ_NEXT(meeting, entry);
    if (meeting && letter->status == POST_MISSING)
        adjourn(meeting, POST_MISSING);
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct post_address));
}

static void admit(struct meeting *meeting, const struct letter *letter)
{
    struct post_address *sender = must_allocate(1, sizeof(*sender));

    *sender = letter->from;
    must_have(tsearch(sender, &meeting->senders, compare_addresses));
    meeting->guests = must_grow(meeting->guests, meeting->guest_count, sizeof(*letter));
    meeting->guests[meeting->guest_count++] = *letter;
}

/* A node that is in it already has come for the next meeting of that name. */
static bool is_for(const struct meeting *meeting, struct reader name, struct post_address from)
{
    return meeting->name->length == name.left &&
           memcmp(meeting->name->data, name.next, name.left) == 0 &&
           !tfind(&from, &meeting->senders, compare_addresses);
}

static struct meeting *find_or_call(struct venue *venue, struct reader steps, struct reader name,
                                    struct post_address from)
{
    struct meeting *meeting = nullptr;

    TAILQ_FOREACH (meeting, &venue->meetings, entry) {
        if (is_for(meeting, name, from))
            return meeting;
    }
    meeting = must_allocate(1, sizeof(*meeting));
    *meeting = (struct meeting){.venue = venue,
                                .name = buffer_create(),
                                .data = buffer_create(),
                                .step_count = steps.left / sizeof(uint32_t)};
    meeting->steps = must_allocate(meeting->step_count, sizeof(*meeting->steps));
    for (size_t i = 0; i < meeting->step_count; i++)
        meeting->steps[i].step = reader_u32(&steps);
    meeting->deadline = timer_new(venue->base, on_deadline, meeting);
    meeting->search = timer_new(venue->base, on_search, meeting);
    timer_start(meeting->search, SEARCH_PERIOD_MS);
    meeting->number = venue->called++;
    buffer_put_u32(meeting->data, meeting->number);
    buffer_put(meeting->name, name.next, name.left);
    TAILQ_INSERT_TAIL(&venue->meetings, meeting, entry);
    return meeting;
}

static void review(struct meeting *meeting)
{
    bool is_whole = true;
    bool is_doomed = false;

    for (const struct delegation *it = meeting->steps; it < meeting->steps + meeting->step_count;
         it++) {
        is_whole &= it->is_whole;
        is_doomed |= !it->is_whole && switchboard_is_gone(meeting->venue->board, it->step);
    }
    if (meeting->data->length > PATTERN_POOL_MAX)
        adjourn(meeting, POST_FULL);
    else if (is_whole || is_doomed)
        adjourn(meeting, is_whole ? POST_OK : POST_MISSING);
}

void venue_review(struct venue *venue)
{
    for (struct meeting *meeting = TAILQ_FIRST(&venue->meetings), *next = nullptr; meeting;
         meeting = next) {
        next = TAILQ_NEXT(meeting, entry);
        review(meeting);
    }
}

static bool on_meet(void *venue, struct letter *letter)
{
    struct reader steps = reader_bytes(&letter->body);
    struct reader name = reader_bytes(&letter->body);
    uint32_t ranks = reader_u32(&letter->body);
    uint32_t present = reader_u32(&letter->body);
    uint32_t timeout_s = reader_u32(&letter->body);

    if (letter->body.overrun || name.left == 0)
        return false;

    struct meeting *meeting = find_or_call(venue, steps, name, letter->from);

    admit(meeting, letter);
    for (struct delegation *it = meeting->steps; it < meeting->steps + meeting->step_count; it++) {
        if (it->step != letter->from.step)
            continue;
        it->ranks = ranks;
        it->is_whole = (it->present += present) >= ranks;
    }
    buffer_put(meeting->data, letter->body.next, letter->body.left);
    if (timeout_s > 0 && !timer_running(meeting->deadline))
        timer_start(meeting->deadline, MIN(timeout_s, UINT32_MAX / 1000) * 1000);
    review(meeting);
    return true;
}

struct venue *venue_create(struct event_base *base, struct post *post,
                           const struct switchboard *board, uint32_t step)
{
    struct venue *venue = must_allocate(1, sizeof(*venue));

    *venue = (struct venue){.base = base, .post = post, .board = board, .step = step};
    TAILQ_INIT(&venue->meetings);
    post_subscribe(post, POST_MEET, on_meet, venue);
    post_subscribe(post, POST_SOUGHT, on_sought, venue);
    return venue;
}

void venue_destroy(struct venue *venue)
{
    for (struct meeting *meeting = venue ? TAILQ_FIRST(&venue->meetings) : nullptr, *next = nullptr;
         meeting; meeting = next) {
        next = TAILQ_NEXT(meeting, entry);
        discard(meeting);
    }
    free(venue);
}
