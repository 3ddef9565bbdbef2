/* PMI's requests about the session and the job. */
#include "common/must.h"
#include "mpi/coll/fate.h"
#include "mpi/pmi/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAPPING_MAX = 960, /* older MPICHs read a line of 1024 bytes */
    ADVERTISED_KEY_MAX =
        64, /* they also take this, and the longest name, off their values' length */
};

static struct world *world_of(const struct session *session)
{
    return session->server->world;
}

/* A program that took part in no collective is none of the other ranks' business. */
static void close_session(struct session *session, const char *how)
{
    if (session->has_fenced)
        coll_leave(world_of(session)->coll, session->local, false, how);
    session->is_open = session->has_fenced = false;
    session->server->open_count--;
}

static enum outcome run_init(struct session *session)
{
    struct pmi_server *server = session->server;
    struct world *world = server->world;
    bool is_v2 = strcmp(session_field(session, "pmi_version"), "2") == 0;

    if (!server->store.bytes && store_create(&server->store) < 0)
        return session_fail(session,
                            "cannot have a PMI store: %m. Ask your admin to check slurmd's limits");
    if (server->open_count == 0)
        topology_offer(world->topology, world->tasks[session->local].pid);
    if (topology_is_awaited(world->topology))
        return OUTCOME_RETRY;
    if (session->is_open)
        close_session(session, "began another program without PMI's finalize");
    session->is_open = true;
    world->tasks[session->local].owes_init = false;
    world->boots(world->arg, session->local);
    server->open_count++;
    stopwatch_mark(world->stopwatch, STOPWATCH_CALLED);
    session_put(session, "pmi_version", is_v2 ? "2" : "1");
    session_put(session, "pmi_subversion", is_v2 ? "0" : "1");
    session_send(session, session_field(session, "store")[0] ? server->store.fd : -1);
    return OUTCOME_SILENT;
}

static enum outcome run_appnum(struct session *session)
{
    if (!world_layout(world_of(session)))
        return OUTCOME_RETRY;
    session_put_number(session, "appnum", world_application(world_of(session), session->local));
    return OUTCOME_REPLY;
}

static enum outcome run_fullinit(struct session *session)
{
    const struct world *world = world_of(session);

    session_put(session, "pmi-version", "2");
    session_put(session, "pmi-subversion", "0");
    session_put_number(session, "rank", world_rank(world_of(session), session->local));
    session_put_number(session, "size", tree_shape(world_of(session)->tree)->ranks);
    session_put(session, "debugged", "FALSE");
    session_put(session, "pmiverbose", "FALSE");
    if (world->origin.has_parent)
        session_put(session, "spawner-jobid",
                    world_name_of(world->job, world->origin.parent.step).text);
    return run_appnum(session);
}

static enum outcome run_maxes(struct session *session)
{
    session_put_number(session, "kvsname_max", PMI_WIRE_NAME_MAX);
    session_put_number(session, "keylen_max", ADVERTISED_KEY_MAX);
    session_put_number(session, "vallen_max", PMI_WIRE_VALUE_MAX);
    return OUTCOME_REPLY;
}

static enum outcome run_name(struct session *session)
{
    session_put(session, session->is_v2 ? "jobid" : "kvsname", world_of(session)->name.text);
    return OUTCOME_REPLY;
}

static enum outcome run_universe(struct session *session)
{
    const struct layout *layout = world_layout(world_of(session));

    if (!layout)
        return OUTCOME_RETRY;
    session_put_number(session, "size", layout->universe);
    return OUTCOME_REPLY;
}

/* Kept, as it takes a pass over all the step's ranks. Without one, a client compares host names. */
static const char *mapping_of(struct pmi_server *server, const struct layout *layout)
{
    char text[MAPPING_MAX];

    if (!server->mapping)
        server->mapping =
            must_have(strdup(layout_format_mapping(layout, text, sizeof(text)) ? text : ""));
    return server->mapping[0] ? server->mapping : nullptr;
}

enum outcome job_reply_attribute(struct session *session, const char *key)
{
    struct world *world = world_of(session);
    bool is_mapping = strcmp(key, "PMI_process_mapping") == 0;
    char universe[16];

    if (strcmp(key, "PMI_hwloc_xmlfile") == 0) {
        topology_want(world->topology);
        return topology_is_awaited(world->topology)
                   ? OUTCOME_RETRY
                   : keys_reply_value(session, topology_path(world->topology));
    }
    if (!is_mapping && strcmp(key, "universeSize") != 0)
        return OUTCOME_SILENT;

    const struct layout *layout = world_layout(world);

    if (!layout)
        return OUTCOME_RETRY;
    snprintf(universe, sizeof(universe), "%u", layout->universe);
    return keys_reply_value(session, is_mapping ? mapping_of(session->server, layout) : universe);
}

static enum outcome run_attribute(struct session *session)
{
    enum outcome outcome = job_reply_attribute(session, session_field(session, "key"));

    return outcome == OUTCOME_SILENT ? keys_reply_value(session, nullptr) : outcome;
}

static enum outcome run_connect(struct session *session)
{
    uint32_t step = 0;

    if (!world_step_of(world_of(session)->job, session_field(session, "jobid"), &step))
        return session_refuse(session, "no_such_job");
    session_put(session, "kvscopy", "FALSE");
    return OUTCOME_REPLY;
}

static enum outcome run_finalize(struct session *session)
{
    close_session(session, "called PMI's finalize");
    return OUTCOME_REPLY;
}

/* MPICH gives an exit code and a message; Slurm's library, only a msg. */
static enum outcome run_abort(struct session *session)
{
    const char *code = session_field(session, "exitcode");
    const char *text = session_field(session, session_field(session, "msg")[0] ? "msg" : "message");
    const struct failure failure = fate_abort(code[0] ? (int32_t)strtol(code, nullptr, 10) : 1,
                                              (const uint8_t *)text, strlen(text));

    fate_report(world_of(session)->tree, session->local, &failure);
    session->has_failed = true;
    return OUTCOME_SILENT;
}

const struct command job_commands[] = {
    {{"init", nullptr}, "response_to_init", run_init, nullptr},
    {{nullptr, "fullinit"}, nullptr, run_fullinit, nullptr},
    {{"get_maxes", nullptr}, "maxes", run_maxes, nullptr},
    {{"get_appnum", nullptr}, "appnum", run_appnum, nullptr},
    {{"get_my_kvsname", "job-getid"}, "my_kvsname", run_name, nullptr},
    {{"get_universe_size", nullptr}, "universe_size", run_universe, nullptr},
    {{nullptr, "info-getjobattr"}, nullptr, run_attribute, nullptr},
    {{nullptr, "job-connect"}, nullptr, run_connect, nullptr},
    {{nullptr, "job-disconnect"}, nullptr, run_connect, nullptr},
    {{"finalize", "finalize"}, "finalize_ack", run_finalize, nullptr},
    {{"abort", "abort"}, nullptr, run_abort, nullptr},
    {{nullptr, nullptr}, nullptr, nullptr, nullptr},
};
