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

    const struct letter letter = session_letter(session, box, body);

    post_send(world->post, &letter);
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
    reader_take(found, sizeof(struct post_address));

    struct reader value = reader_bytes(found);
    const char *port = reader_string(&value);

    if (session->is_v2) {
        session_put(session, "found", "TRUE");
        session_put(session, "value", port);
    }
    session_put(session, "port", port);
}

static void hear(struct session *session, struct letter *letter)
{
    if (letter->status == POST_MISSING)
        session_refuse(session, "name_not_published");
    else if (letter->status != POST_OK)
        session_refuse(session, letter->status == POST_DUPLICATE ? "name_already_published"
                                                                 : "too_many_names");
    else if (letter->body.left > 0)
        put_port(session, &letter->body);
}

const struct command name_commands[] = {
    {{"publish_name", "name-publish"}, "publish_result", run_publish, hear},
    {{"lookup_name", "name-lookup"}, "lookup_result", run_lookup, hear},
    {{"unpublish_name", "name-unpublish"}, "unpublish_result", run_unpublish, hear},
    {{nullptr, nullptr}, nullptr, nullptr, nullptr},
};
