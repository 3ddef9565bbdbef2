/* PMI's name service, which the root agent's registry provides. */
#include "mpi/pmi/session.h"
#include "mpi/world/registry.h"

#include <string.h>

static enum outcome ask(struct session *session, enum post_box box)
{
    struct world *world = session->server->world;
    const char *port = session_field(session, "port");
    struct buffer *body = buffer_create();

    if (box != POST_UNPUBLISH)
        buffer_put_u32(body, 0);
    if (box == POST_LOOKUP)
        buffer_put_u32(body, 0);
    buffer_put_format(body, REGISTRY_PMI "%s",
                      session_field(session, session->is_v2 ? "name" : "service"));
    if (box == POST_PUBLISH)
        buffer_put_bytes(body, port, strlen(port) + 1);
    post_send(world->post,
              &(struct letter){POST_ROOT, box, world_rank(world, session->local), POST_PMI,
                               session->local, POST_OK, reader_of(body->data, body->length)});
    buffer_release(body);
    return OUTCOME_PENDING;
}

static enum outcome run_publish(struct session *session)
{
    return ask(session, POST_PUBLISH);
}

static enum outcome run_lookup(struct session *session)
{
    return ask(session, POST_LOOKUP);
}

static enum outcome run_unpublish(struct session *session)
{
    return ask(session, POST_UNPUBLISH);
}

/* Slurm's library reads the value, and MPICH the port. */
static void put_port(struct session *session, struct reader *found)
{
    reader_string(found);
    reader_u32(found);

    struct reader value = reader_bytes(found);
    const char *port = reader_string(&value);

    if (session->is_v2) {
        session_put(session, "found", "TRUE");
        session_put(session, "value", port);
    }
    session_put(session, "port", port);
}

static bool on_answer(void *arg, struct letter *letter)
{
    struct pmi_server *server = arg;

    if (letter->id >= server->world->local_count || !server->sessions[letter->id].is_pending)
        return false;

    struct session *session = &server->sessions[letter->id];

    session_resume_reply(session);
    if (letter->status == POST_MISSING)
        session_refuse(session, "name_not_published");
    else if (letter->status != POST_OK)
        session_refuse(session, letter->status == POST_DUPLICATE ? "name_already_published"
                                                                 : "too_many_names");
    else if (letter->body.left > 0)
        put_port(session, &letter->body);
    session_send(session, -1);
    return true;
}

void names_serve(struct pmi_server *server)
{
    post_subscribe(server->world->post, POST_PMI, on_answer, server);
}

const struct command name_commands[] = {
    {{"publish_name", "name-publish"}, "publish_result", run_publish},
    {{"lookup_name", "name-lookup"}, "lookup_result", run_lookup},
    {{"unpublish_name", "name-unpublish"}, "unpublish_result", run_unpublish},
    {{NULL, NULL}, NULL, NULL},
};
