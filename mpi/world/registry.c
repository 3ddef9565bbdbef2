#include "mpi/world/registry.h"

#include "common/loop.h"

#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <uthash.h>

enum {
    BYTES_MAX = 256 << 20 /* of names, values and waiting look-ups */,
    SURVEY_FIRST_MS = 300, /* a waiting look-up asks Slurm for new steps less and less often */
    SURVEY_LAST_MS = 5000,
};

struct name {
    UT_hash_handle hh;
    uint32_t publisher;
    bool is_read_once;
    struct buffer *record; /* as in a look-up's answer */
};

struct lookup {
    TAILQ_ENTRY(lookup) entry;
    struct registry *registry;
    struct letter request;
    struct buffer *names;
    uint32_t wanted;
    struct event *deadline;
    uint32_t id;
    uint32_t peeks;   /* that are unanswered */
    bool has_news;    /* since they were sent */
    bool is_surveyed; /* every step has been asked */
    uint32_t survey_ms;
    struct event *survey;
};

struct registry {
    struct event_base *base;
    struct post *post;
    struct switchboard *board;
    uint32_t step;
    uint32_t last_id;
    struct name *names;
    TAILQ_HEAD(, lookup) waiting;
    size_t bytes;
};

/* NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash */
static struct name *find(const struct registry *registry, const char *key)
{
    struct name *name = nullptr;

    HASH_FIND_STR(registry->names, key, name);
    return name;
}

static void add(struct registry *registry, struct name *name)
{
    const char *key = (const char *)name->record->data;

    registry->bytes += sizeof(*name) + name->record->length;
    HASH_ADD_KEYPTR(hh, registry->names, key, strlen(key), name);
}

static void discard(struct registry *registry, struct name *name)
{
    registry->bytes -= sizeof(*name) + name->record->length;
    HASH_DEL(registry->names, name);
    buffer_release(name->record);
    free(name);
}
/* NOLINTEND(clang-analyzer-*) */

static void answer(struct registry *registry, const struct letter *request, enum post_status status)
{
    const struct letter letter = letter_answer(request, status, nullptr, 0);

    post_send(registry->post, &letter);
}

static void end_lookup(struct lookup *lookup)
{
    lookup->registry->bytes -= sizeof(*lookup) + lookup->names->length;
    TAILQ_REMOVE(&lookup->registry->waiting, lookup, entry);
    event_free(lookup->deadline);
    event_free(lookup->survey);
    buffer_release(lookup->names);
    free(lookup);
}

/* Answers the request, and returns true, if enough of the names are here. */
static bool answer_if_found(struct registry *registry, const struct letter *request,
                            struct reader names, uint32_t wanted)
{
    uint32_t count = 0;

    for (struct reader rest = names; rest.left > 0;)
        count += find(registry, reader_string(&rest)) != nullptr;
    if (count < MAX(wanted, 1))
        return false;

    struct buffer *found = buffer_create();

    while (names.left > 0) {
        struct name *name = find(registry, reader_string(&names));

        if (name)
            buffer_put(found, name->record->data, name->record->length);
        if (name && name->is_read_once)
            discard(registry, name);
    }

    const struct letter letter = letter_answer(request, POST_OK, found->data, found->length);

    post_send(registry->post, &letter);
    buffer_release(found);
    return true;
}

/* Every step that has a link has said no. */
static void miss(struct lookup *lookup)
{
    if (lookup->wanted > 0)
        return;
    if (!lookup->is_surveyed) {
        switchboard_survey(lookup->registry->board);
        return;
    }
    answer(lookup->registry, &lookup->request, POST_MISSING);
    end_lookup(lookup);
}

static void try_lookup(struct lookup *lookup)
{
    struct registry *registry = lookup->registry;

    if (answer_if_found(registry, &lookup->request,
                        reader_of(lookup->names->data, lookup->names->length), lookup->wanted)) {
        end_lookup(lookup);
        return;
    }
    lookup->has_news = lookup->peeks > 0;
    if (lookup->has_news)
        return;

    struct buffer *body = buffer_create();

    buffer_put_u32(body, lookup->wanted);
    buffer_put(body, lookup->names->data, lookup->names->length);
    lookup->peeks = switchboard_broadcast(
        registry->board, (struct letter){.box = POST_PEEK,
                                         .from = {registry->step, POST_ROOT},
                                         .answer_box = POST_PEEKED,
                                         .id = lookup->id,
                                         .body = reader_of(body->data, body->length)});
    buffer_release(body);
    if (lookup->peeks == 0)
        miss(lookup);
}

static void try_all(struct registry *registry, bool is_surveyed)
{
    for (struct lookup *lookup = TAILQ_FIRST(&registry->waiting), *next = nullptr; lookup;
         lookup = next) {
        next = TAILQ_NEXT(lookup, entry);
        lookup->is_surveyed |= is_surveyed;
        try_lookup(lookup);
    }
}

static void on_surveyed(void *registry)
{
    try_all(registry, true);
}

static bool on_news(void *registry, struct letter *)
{
    try_all(registry, false);
    return true;
}

static void on_survey_due(int, short, void *arg)
{
    struct lookup *lookup = arg;

    lookup->survey_ms = MIN(2 * lookup->survey_ms, (uint32_t)SURVEY_LAST_MS);
    timer_start(lookup->survey, lookup->survey_ms);
    switchboard_survey(lookup->registry->board);
}

static bool on_peeked(void *arg, struct letter *letter)
{
    struct registry *registry = arg;
    struct lookup *lookup = TAILQ_FIRST(&registry->waiting);

    while (lookup && lookup->id != letter->id)
        lookup = TAILQ_NEXT(lookup, entry);
    if (lookup && letter->status == POST_OK) {
        const struct letter found =
            letter_answer(&lookup->request, POST_OK, letter->body.next, letter->body.left);

        post_send(registry->post, &found);
        end_lookup(lookup);
    } else if (lookup && --lookup->peeks == 0) {
        (lookup->has_news ? try_lookup : miss)(lookup);
    }
    return true;
}

static void on_deadline(int, short, void *arg)
{
    struct lookup *lookup = arg;

    answer(lookup->registry, &lookup->request, POST_TIMED_OUT);
    end_lookup(lookup);
}

static bool holds_names(struct reader body)
{
    return !body.overrun && (body.left == 0 || body.next[body.left - 1] == '\0');
}

static bool on_peek(void *registry, struct letter *letter)
{
    uint32_t wanted = reader_u32(&letter->body);

    return holds_names(letter->body) && answer_if_found(registry, letter, letter->body, wanted);
}

static bool on_lookup(void *arg, struct letter *letter)
{
    struct registry *registry = arg;
    uint32_t wanted = reader_u32(&letter->body);
    uint32_t timeout_s = reader_u32(&letter->body);

    if (!holds_names(letter->body))
        return false;
    if (wanted > 0 && registry->bytes > BYTES_MAX) {
        answer(registry, letter, POST_FULL);
        return true;
    }

    struct lookup *lookup = must_allocate(1, sizeof(*lookup));

    *lookup = (struct lookup){
        .registry = registry, .request = *letter, .names = buffer_create(), .wanted = wanted};
    buffer_put(lookup->names, letter->body.next, letter->body.left);
    registry->bytes += sizeof(*lookup) + lookup->names->length;
    lookup->deadline = timer_new(registry->base, on_deadline, lookup);
    lookup->id = ++registry->last_id;
    lookup->survey = timer_new(registry->base, on_survey_due, lookup);
    lookup->survey_ms = SURVEY_FIRST_MS;
    if (wanted > 0)
        timer_start(lookup->survey, SURVEY_FIRST_MS);
    if (timeout_s > 0)
        timer_start(lookup->deadline, MIN(timeout_s, UINT32_MAX / 1000) * 1000);
    TAILQ_INSERT_TAIL(&registry->waiting, lookup, entry);
    try_lookup(lookup);
    return true;
}

static bool on_publish(void *arg, struct letter *letter)
{
    struct registry *registry = arg;
    bool is_read_once = reader_u32(&letter->body);
    struct reader trial = letter->body;
    enum post_status status = registry->bytes + trial.left > BYTES_MAX ? POST_FULL : POST_OK;

    while (trial.left > 0 && !trial.overrun) {
        if (find(registry, reader_string(&trial)))
            status = POST_DUPLICATE;
        reader_bytes(&trial);
    }
    if (trial.overrun)
        return false;
    while (status == POST_OK && letter->body.left > 0) {
        const char *key = reader_string(&letter->body);
        struct reader value = reader_bytes(&letter->body);

        if (find(registry, key))
            continue;

        struct name *name = must_allocate(1, sizeof(*name));

        *name = (struct name){.publisher = letter->from.rank,
                              .is_read_once = is_read_once,
                              .record = buffer_create()};
        buffer_put_string(name->record, key);
        buffer_put_u32(name->record, letter->from.step);
        buffer_put_u32(name->record, letter->from.rank);
        buffer_put_bytes(name->record, value.next, value.left);
        add(registry, name);
    }
    answer(registry, letter, status);
    switchboard_broadcast(registry->board,
                          (struct letter){.box = POST_NEWS, .from = {registry->step, POST_ROOT}});
    try_all(registry, false);
    return true;
}

static bool on_unpublish(void *arg, struct letter *letter)
{
    struct registry *registry = arg;
    enum post_status status = POST_OK;

    if (!holds_names(letter->body))
        return false;
    for (struct name *name = letter->body.left ? nullptr : registry->names, *next = nullptr; name;
         name = next) {
        next = name->hh.next;
        if (name->publisher == letter->from.rank)
            discard(registry, name);
    }
    while (letter->body.left > 0) {
        struct name *name = find(registry, reader_string(&letter->body));

        if (name)
            discard(registry, name);
        else
            status = POST_MISSING;
    }
    answer(registry, letter, status);
    return true;
}

struct registry *registry_create(struct event_base *base, struct post *post,
                                 struct switchboard *board, uint32_t step)
{
    struct registry *registry = must_allocate(1, sizeof(*registry));

    *registry = (struct registry){.base = base, .post = post, .board = board, .step = step};
    TAILQ_INIT(&registry->waiting);
    switchboard_on_surveyed(board, on_surveyed, registry);
    post_subscribe(post, POST_PEEK, on_peek, registry);
    post_subscribe(post, POST_PEEKED, on_peeked, registry);
    post_subscribe(post, POST_NEWS, on_news, registry);
    post_subscribe(post, POST_PUBLISH, on_publish, registry);
    post_subscribe(post, POST_LOOKUP, on_lookup, registry);
    post_subscribe(post, POST_UNPUBLISH, on_unpublish, registry);
    return registry;
}

void registry_destroy(struct registry *registry)
{
    if (!registry)
        return;
    for (struct lookup *lookup = TAILQ_FIRST(&registry->waiting), *next = nullptr; lookup;
         lookup = next) {
        next = TAILQ_NEXT(lookup, entry);
        end_lookup(lookup);
    }
    for (struct name *name = registry->names, *next = nullptr; name; name = next) {
        next = name->hh.next;
        discard(registry, name);
    }
    free(registry);
}
