#include "common/array.h"
#include "common/loop.h"
#include "common/text.h"
#include "mpi/coll/fate.h"
#include "mpi/pmi/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

const char *session_field(const struct session *session, const char *key)
{
    const char *value = pmi_wire_field(&session->server->request, key);

    return value ? value : "";
}

void session_put(struct session *session, const char *key, const char *value)
{
    pmi_wire_put(&session->server->reply, key, value);
}

void session_put_number(struct session *session, const char *key, int64_t value)
{
    pmi_wire_put_number(&session->server->reply, key, value);
}

static void begin_reply(struct session *session, const char *result)
{
    const struct command *command = session->command;

    pmi_wire_begin(&session->server->reply, session->is_v2,
                   session->is_v2 ? command->request[1] : command->v1_reply,
                   session->is_v2 ? "-response" : "");
    if (session->thread[0])
        session_put(session, "thrid", session->thread);
    session_put(session, "rc", result);
}

enum outcome session_refuse(struct session *session, const char *reason)
{
    begin_reply(session, "-1");
    session_put(session, session->is_v2 ? "errmsg" : "msg", reason);
    return OUTCOME_REPLY;
}

void session_resume_reply(struct session *session)
{
    session->is_pending = false;
    begin_reply(session, "0");
    timer_soon(session->server->resume);
}

void session_send(struct session *session, int fd)
{
    struct pmi_server *server = session->server;

    if (pmi_wire_end(&server->reply) < 0) {
        session_refuse(session, "the_value_does_not_fit_this_protocol");
        pmi_wire_end(&server->reply);
    }
    server->ops->send(server->arg, session->local, server->reply.bytes, server->reply.length, fd);
}

struct letter session_letter(const struct session *session, enum post_box box,
                             const struct buffer *body)
{
    const struct world *world = session->server->world;

    return (struct letter){{world->step, POST_ROOT},
                           box,
                           {world->step, world_rank(world, session->local)},
                           POST_PMI,
                           session->local,
                           POST_OK,
                           reader_of(body->data, body->length)};
}

static bool on_answer(void *arg, struct letter *letter)
{
    struct pmi_server *server = arg;
    struct session *session =
        letter->id < server->world->local_count ? &server->sessions[letter->id] : nullptr;

    if (!session || !session->is_pending || !session->command->hear)
        return false;
    session_resume_reply(session);
    session->command->hear(session, letter);
    session_send(session, -1);
    return true;
}

enum outcome session_fail(struct session *session, const char *format, ...)
{
    struct failure failure = {.kind = FAILURE_CAUSE, .exit_code = 1};
    va_list args;

    va_start(args, format);
    vsnprintf(failure.why.text, sizeof(failure.why.text), format, args);
    va_end(args);
    fate_report(session->server->world->tree, session->local, &failure);
    session->has_failed = true;
    return OUTCOME_SILENT;
}

static const struct command *find_command(const struct pmi_message *request)
{
    static const struct command *const lists[] = {key_commands, job_commands, name_commands,
                                                  spawn_commands};
    const char *name = pmi_wire_field(request, "cmd");

    for (size_t i = 0; name && i < ARRAY_LENGTH(lists); i++) {
        for (const struct command *it = lists[i]; it->run; it++) {
            if (it->request[request->is_v2] && strcmp(it->request[request->is_v2], name) == 0)
                return it;
        }
    }
    return nullptr;
}

static enum outcome carry_out(struct session *session, const struct command *command)
{
    const char *name = session_field(session, "cmd");

    if (strcmp(name, "abort") == 0)
        return command->run(session);
    if (session->is_pending)
        return OUTCOME_RETRY;
    if (!session->is_open && strcmp(name, "init") != 0)
        return session_fail(session, "sent the PMI request '%s' before init or after finalize",
                            name);
    session->command = command;
    session->is_v2 = session->server->request.is_v2;
    snprintf(session->thread, sizeof(session->thread), "%s", session_field(session, "thrid"));
    begin_reply(session, "0");

    /* The answer may come before the command has returned. */
    session->is_pending = true;

    enum outcome outcome = command->run(session);

    if (outcome != OUTCOME_PENDING)
        session->is_pending = false;
    if (outcome == OUTCOME_REPLY)
        session_send(session, -1);
    return outcome;
}

static void advance(struct session *session)
{
    struct pmi_server *server = session->server;
    size_t held = 0;

    while (!session->has_failed && session->input &&
           (held = evbuffer_get_length(session->input)) > 0) {
        const char *bytes = (const char *)evbuffer_pullup(session->input, -1);
        ssize_t length = pmi_wire_parse(bytes, held, &server->request);
        const struct command *command = length > 0 ? find_command(&server->request) : nullptr;
        char shown[80];

        if (length != 0 && !command) {
            text_escape(shown, sizeof(shown), bytes, length > 0 ? (size_t)length : held);
            session_fail(session,
                         "wrote '%s' to PMI_FD, which is no PMI request that is served here. Only "
                         "its MPI library may use that descriptor",
                         shown);
        }
        if (!command || carry_out(session, command) == OUTCOME_RETRY)
            return;
        evbuffer_drain(session->input, (size_t)length);
        server->ops->taken(server->arg, session->local);
    }
}

static void on_resume(int, short, void *arg)
{
    struct pmi_server *server = arg;

    for (uint32_t local = 0; local < server->world->local_count; local++)
        advance(&server->sessions[local]);
}

void pmi_server_input(struct pmi_server *server, uint32_t local, struct evbuffer *input)
{
    server->sessions[local].input = input;
    advance(&server->sessions[local]);
}

void pmi_server_resume(struct pmi_server *server)
{
    timer_soon(server->resume);
}

void pmi_server_exited(struct pmi_server *server, uint32_t local, int status)
{
    struct session *session = &server->sessions[local];

    timer_soon(server->resume);
    if (!session->is_open || session->has_failed)
        return;

    const struct failure failure = fate_judge_unfinalized(status, "MPI_Finalize or PMI's finalize");

    fate_report(server->world->tree, local, &failure);
}

struct pmi_server *pmi_server_create(struct world *world, const struct pmi_server_ops *ops,
                                     void *arg)
{
    struct pmi_server *server = must_allocate(1, sizeof(*server));

    server->world = world;
    server->ops = ops;
    server->arg = arg;
    server->resume = timer_new(world->base, on_resume, server);
    server->sessions = must_allocate(world->local_count, sizeof(*server->sessions));
    for (uint32_t local = 0; local < world->local_count; local++)
        server->sessions[local] =
            (struct session){.server = server, .local = local, .puts = buffer_create()};
    keys_serve(server);
    spawn_serve(server);
    post_subscribe(world->post, POST_PMI, on_answer, server);
    return server;
}

void pmi_server_destroy(struct pmi_server *server)
{
    for (uint32_t local = 0; local < server->world->local_count; local++) {
        buffer_release(server->sessions[local].puts);
        buffer_release(server->sessions[local].plan);
        free(server->sessions[local].ring_value);
    }
    store_close(&server->store);
    free(server->mapping);
    event_free(server->resume);
    free(server->sessions);
    free(server);
}
