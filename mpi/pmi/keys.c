/* PMI's keys and values: puts, gets, fences and node attributes. */
#include "common/loop.h"
#include "common/text.h"
#include "mpi/pmi/session.h"

#include <stdio.h>
#include <string.h>

static enum outcome fail_as_full(struct session *session)
{
    return session_fail(
        session, "has a PMI store that is past the limit of %d MiB. Exchange less through it",
        STORE_BYTES_MAX >> 20);
}

static enum outcome put(struct session *session, enum store_shelf shelf)
{
    const char *key = session_field(session, "key");
    const char *value = session_field(session, "value");

    if (!key[0] || strlen(key) >= PMI_WIRE_KEY_MAX || strlen(value) >= PMI_WIRE_VALUE_MAX)
        return session_refuse(session, "the_key_is_empty_or_the_key_or_value_is_too_long");
    if (shelf == STORE_NODE ? store_put(&session->server->store, shelf, key, value) < 0
                            : session->puts->length > STORE_BYTES_MAX)
        return fail_as_full(session);
    /* Others see it only after the fence, as a slower rank may still be reading the key's last
     * value. */
    if (shelf == STORE_STEP) {
        buffer_put_string(session->puts, key);
        buffer_put_string(session->puts, value);
    }
    if (!session->is_v2)
        session_put(session, "msg", "success");
    return session_field(session, "quiet")[0] ? OUTCOME_SILENT : OUTCOME_REPLY;
}

static enum outcome run_put(struct session *session)
{
    return put(session, STORE_STEP);
}

static enum outcome run_put_on_node(struct session *session)
{
    struct pmi_server *server = session->server;

    for (uint32_t local = 0; local < server->world->local_count; local++)
        server->sessions[local].awaits_attribute = false;
    timer_soon(server->resume);
    return put(session, STORE_NODE);
}

enum outcome keys_reply_value(struct session *session, const char *value)
{
    if (session->is_v2)
        session_put(session, "found", value ? "TRUE" : "FALSE");
    else if (value)
        session_put(session, "msg", "success");
    else
        session_refuse(session, "key_not_found");
    if (value || !session->is_v2)
        session_put(session, "value", value ? value : "unknown");
    return OUTCOME_REPLY;
}

static const char *find_unfenced(const struct session *session, const char *key)
{
    const char *found = nullptr;

    for (struct reader puts = reader_of(session->puts->data, session->puts->length);
         puts.left > 0;) {
        bool is_match = strcmp(reader_string(&puts), key) == 0;
        const char *value = reader_string(&puts);

        found = is_match ? value : found;
    }
    return found;
}

static enum outcome run_get(struct session *session)
{
    const char *key = session_field(session, "key");
    const char *job = session_field(session, session->is_v2 ? "jobid" : "kvsname");

    if (job[0] && strcmp(job, session->server->world->name.text) != 0)
        return spawn_get_foreign(session, job, key);

    const char *value = store_get(&session->server->store, STORE_STEP, key);

    if (!value)
        value = find_unfenced(session, key);

    enum outcome outcome = value ? OUTCOME_SILENT : job_reply_attribute(session, key);

    return outcome == OUTCOME_SILENT ? keys_reply_value(session, value) : outcome;
}

static void hear_value(struct session *session, struct letter *answer)
{
    keys_reply_value(session, answer->status == POST_OK ? reader_string(&answer->body) : nullptr);
}

static enum outcome reply_local_ranks(struct session *session, bool only_count)
{
    const struct world *world = session->server->world;
    struct buffer *list = buffer_create();

    for (uint32_t local = 0; local < (only_count ? 1 : world->local_count); local++) {
        list->length -= local > 0;
        buffer_put_format(list, "%s%u", local ? "," : "",
                          only_count ? world->local_count : world_rank(world, local));
    }
    keys_reply_value(session, (const char *)list->data);
    buffer_release(list);
    return OUTCOME_REPLY;
}

static bool may_another_put(const struct session *session)
{
    const struct pmi_server *server = session->server;

    for (uint32_t local = 0; local < server->world->local_count; local++) {
        const struct session *other = &server->sessions[local];

        if (other != session && !server->world->tasks[local].has_exited && !other->awaits_attribute)
            return true;
    }
    return false;
}

static enum outcome run_get_on_node(struct session *session)
{
    const char *key = session_field(session, "key");
    const char *value = store_get(&session->server->store, STORE_NODE, key);

    if (!value && (strcmp(key, "localRanks") == 0 || strcmp(key, "localRanksCount") == 0))
        return reply_local_ranks(session, strcmp(key, "localRanks") != 0);
    session->awaits_attribute = !value && text_is_word(session_field(session, "wait"), "true");
    if (!session->awaits_attribute)
        return keys_reply_value(session, value);
    if (may_another_put(session))
        return OUTCOME_RETRY;

    char shown_key[80];

    text_escape(shown_key, sizeof(shown_key), key, strlen(key));
    return session_fail(
        session, "waits for the node attribute '%s', but no rank on its node is left to put it",
        shown_key);
}

enum outcome keys_enter(struct session *session, enum pattern_kind kind, const struct buffer *input)
{
    session->has_fenced = true;
    coll_enter(session->server->world->coll, session->local, &(struct pattern_call){.kind = kind},
               input->data, input->length);
    return OUTCOME_PENDING;
}

static enum outcome run_fence(struct session *session)
{
    struct buffer *puts = session->puts;

    session->puts = buffer_create();
    keys_enter(session, PATTERN_PMI_FENCE, puts);
    buffer_release(puts);
    return OUTCOME_PENDING;
}

/* Every node applies the puts in the same order, so all agree on a key that two ranks gave. */
static void complete_fence(struct pmi_server *server, struct reader pool)
{
    while (pool.left > 0 && !pool.overrun) {
        const char *key = reader_string(&pool);

        if (store_put(&server->store, STORE_STEP, key, reader_string(&pool)) < 0) {
            fail_as_full(server->sessions);
            return;
        }
    }
    for (struct session *it = server->sessions; it < server->sessions + server->world->local_count;
         it++) {
        session_resume_reply(it);
        session_send(it, -1);
    }
}

static void on_complete(void *server, enum pattern_kind kind, struct buffer *result,
                        const struct span *)
{
    (kind == PATTERN_PMI_RING ? ring_complete
                              : complete_fence)(server, reader_of(result->data, result->length));
}

void keys_serve(struct pmi_server *server)
{
    static const struct coll_ops ops = {.complete = on_complete};

    coll_serve(server->world->coll, PATTERN_PMI_FENCE, PATTERN_PMI_RING, &ops, server);
}

const struct command key_commands[] = {
    {{"get", "kvs-get"}, "get_result", run_get, hear_value},
    {{"put", "kvs-put"}, "put_result", run_put, nullptr},
    {{"barrier_in", "kvs-fence"}, "barrier_out", run_fence, nullptr},
    {{nullptr, "info-getnodeattr"}, nullptr, run_get_on_node, nullptr},
    {{nullptr, "info-putnodeattr"}, nullptr, run_put_on_node, nullptr},
    {{nullptr, "ring"}, nullptr, ring_enter, nullptr},
    {{nullptr, nullptr}, nullptr, nullptr, nullptr},
};
