/* PMI's requests that reach other steps: spawn, and their keys. Also rigging-child's own two. */
#include "common/text.h"
#include "mpi/pmi/session.h"
#include "mpi/spawn/plan.h"
#include "mpi/spawn/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ERROR_CODES_MAX = 400 /* more would not fit an older client's line; rc speaks for them all */
};

/* Is it the name, with a number after it? */
static bool is_numbered(const char *key, const char *name)
{
    size_t length = strlen(name);

    return strncmp(key, name, length) == 0 && key[length] >= '0' && key[length] <= '9';
}

static void put_count(struct session *session, const char *text)
{
    uint32_t count = 0;

    text_parse_number(text, 0, PLAN_RANKS_MAX, &count);
    session->spawn_count += count;
    plan_put(session->plan, PLAN_COUNT, text);
}

/* Keys repeat, so they are taken in order. PMI-1 has a message for each command. */
static void add_to_plan(struct session *session)
{
    const struct pmi_message *request = &session->server->request;
    struct buffer *plan = session->plan;
    const char *last = "";

    if (!session->is_v2) {
        put_count(session, session_field(session, "nprocs"));
        plan_put(plan, PLAN_ARGUMENT, session_field(session, "execname"));
    }
    for (struct reader fields = reader_of(request->fields, request->length); fields.left > 0;) {
        const char *key = reader_string(&fields);
        const char *value = reader_string(&fields);

        if (strcmp(key, "maxprocs") == 0) {
            put_count(session, value);
            plan_put(plan, PLAN_ARGUMENT, last);
        } else if (is_numbered(key, "arg") || is_numbered(key, "argv")) {
            plan_put(plan, PLAN_ARGUMENT, value);
        } else if (is_numbered(key, "preput_val_") || is_numbered(key, "ppval")) {
            plan_put(plan, PLAN_KEY, last);
            plan_put(plan, PLAN_VALUE, value);
        } else if (is_numbered(key, "info_val_") || is_numbered(key, "infoval")) {
            plan_put_info(plan, last, value);
        }
        last = value;
    }
}

static enum outcome run_spawn(struct session *session)
{
    struct world *world = session->server->world;

    if (!session->plan) {
        session->plan = buffer_create();
        session->spawn_count = 0;
    }
    add_to_plan(session);
    if (session->plan->length > 16 * PLAN_TEXT_MAX)
        return session_fail(session,
                            "asked to spawn more than %d KiB of commands. Spawn fewer at a time",
                            PLAN_TEXT_MAX >> 10);
    if (strcmp(session_field(session, "spawnssofar"), session_field(session, "totspawns")) != 0)
        return OUTCOME_SILENT;
    spawn_request(world, session_letter(session, POST_SPAWN, session->plan));
    buffer_release(session->plan);
    session->plan = nullptr;
    return OUTCOME_PENDING;
}

static void hear_spawn(struct session *session, struct letter *answer)
{
    char codes[2 * ERROR_CODES_MAX];
    bool is_ok = answer->status == POST_OK;

    if (!is_ok)
        session_refuse(session, "spawn_failed");
    else if (session->is_v2)
        session_put(session, "jobid",
                    world_name_of(session->server->world->job, reader_u32(&answer->body)).text);
    if (session->spawn_count == 0 || session->spawn_count > ERROR_CODES_MAX)
        return;
    for (size_t i = 0; i < session->spawn_count; i++) {
        codes[2 * i] = is_ok ? '0' : '1';
        codes[2 * i + 1] = i + 1 < session->spawn_count ? ',' : '\0';
    }
    session_put(session, "errcodes", codes);
}

static enum outcome run_spawned(struct session *session)
{
    struct world *world = session->server->world;
    struct world_task *task = &world->tasks[session->local];
    char *numbers = (char *)session_field(session, "numbers");
    char *parent = (char *)session_field(session, "parent");

    task->application = (uint32_t)strtoul(numbers, &numbers, 10);
    world->origin.applications = (uint32_t)strtoul(numbers, &numbers, 10);
    task->owes_init = strtoul(numbers, nullptr, 10);
    world->origin.has_parent = parent[0];
    world->origin.parent.step = (uint32_t)strtoul(parent, &parent, 10);
    world->origin.parent.rank = (uint32_t)strtoul(parent, nullptr, 10);
    return OUTCOME_REPLY;
}

static enum outcome run_launched(struct session *session)
{
    struct letter letter = session_letter(session, POST_LAUNCHED, buffer_empty());

    letter.answer_box = POST_NOBODY;
    post_send(session->server->world->post, &letter);
    return OUTCOME_REPLY;
}

/* Every node of a step has all its keys, so rank 0's is asked. */
enum outcome spawn_get_foreign(struct session *session, const char *name, const char *key)
{
    struct world *world = session->server->world;
    struct buffer *body = buffer_create();
    uint32_t step = 0;

    buffer_put_string(body, key);

    struct letter letter = session_letter(session, POST_GET, body);
    bool is_known = world_step_of(world->job, name, &step);

    letter.to = (struct post_address){step, 0};
    if (is_known)
        post_send(world->post, &letter);
    buffer_release(body);
    return is_known ? OUTCOME_PENDING : keys_reply_value(session, nullptr);
}

static bool on_foreign_get(void *arg, struct letter *letter)
{
    struct pmi_server *server = arg;
    const char *value = server->store.bytes
                            ? store_get(&server->store, STORE_STEP, reader_string(&letter->body))
                            : nullptr;
    const struct letter answer =
        letter_answer(letter, value ? POST_OK : POST_MISSING, value, value ? strlen(value) + 1 : 0);

    return post_send(server->world->post, &answer);
}

void spawn_serve(struct pmi_server *server)
{
    post_subscribe(server->world->post, POST_GET, on_foreign_get, server);
}

const struct command spawn_commands[] = {
    {{"spawn", "spawn"}, "spawn_result", run_spawn, hear_spawn},
    {{nullptr, "spawned"}, nullptr, run_spawned, nullptr},
    {{nullptr, "launched"}, nullptr, run_launched, nullptr},
    {{nullptr, nullptr}, nullptr, nullptr, nullptr},
};
