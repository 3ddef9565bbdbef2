#include "common/local.h"
#include "common/loop.h"
#include "mpi/agent/agent.h"
#include "mpi/agent/hub.h"
#include "mpi/agent/muster.h"
#include "mpi/coll/rollcall.h"
#include "mpi/coll/scoreboard.h"
#include "mpi/contain/desk.h"
#include "mpi/contain/overseer.h"
#include "mpi/impi/envoy.h"
#include "mpi/tree/join.h"
#include "mpi/tree/lobby.h"
#include "mpi/tree/mesh.h"

#include <sys/param.h>

enum {
    SYMPTOM_PATIENCE_MS = 400, /* how long a symptom waits for its cause to be reported */
    DESERTION_PATIENCE_MS = 2000,
    FINISH_TIMEOUT_MS = 2000,   /* how long srun waits for the nodes' last words */
    BRIEF_REPORT_RANKS = 10000, /* a report on more may outlast srun's patience */
};

struct root {
    struct event_base *base;
    const struct control_setup *setup;
    const int *fds;
    struct auth auth;
    struct join_desk desk;
    struct lobby *lobby;
    struct mesh *mesh; /* from the first node's call */
    struct rollcall *rollcall;
    struct muster muster;
    struct envoy *envoy; /* under --impi */
    struct scoreboard *scoreboard;
    struct doorbell *doorbell;
    struct hub hub;            /* under --mpi=auto */
    struct overseer *overseer; /* nullptr if the step is not contained */
    struct event *control;
    struct event *deadline;
    struct event *patience;
    struct failure symptom;
    struct event *leniency;
    struct failure desertion;
    bool finishing;
};

static void report(const struct control_report *report)
{
    local_send(AGENT_CONTROL_FD, report, sizeof(*report), nullptr, 0);
}

static bool has_children(const struct root *root)
{
    return root->hub.family && family_has_children(root->hub.family);
}

static void ask_srun_to_wait(void)
{
    report(&(struct control_report){.outcome = CONTROL_LINGER});
}

static void print_line(const char *line)
{
    struct control_report message = {.outcome = CONTROL_LINE};

    error_set(&message.message, "%s", line);
    report(&message);
}

static void pass_verdict(struct root *root, const struct failure *failure)
{
    struct tree *tree = mesh_tree(root->mesh);
    struct control_report verdict = {
        .outcome = CONTROL_FAILED,
        .exit_code = failure->exit_code,
        .lost = failure->kind == FAILURE_LOST,
    };

    event_del(root->patience);
    if (root->overseer)
        overseer_decide(root->overseer);
    if (!tree_is_ending(tree))
        verdict.message = failure->why;
    if (!tree_is_ending(tree) || verdict.lost)
        report(&verdict);
    envoy_fail(root->envoy, failure->why.text);
    tree_end(tree);
}

static void on_patience_over(int, short, void *arg)
{
    struct root *root = arg;

    pass_verdict(root, &root->symptom);
}

static void on_leniency_over(int, short, void *arg)
{
    struct root *root = arg;

    if (!root->finishing || has_children(root))
        pass_verdict(root, &root->desertion);
}

static void on_failed(void *arg, const struct failure *failure)
{
    struct root *root = arg;

    if (failure->kind == FAILURE_SYMPTOM) {
        root->symptom = *failure;
        timer_start(root->patience, SYMPTOM_PATIENCE_MS);
    } else if (failure->kind == FAILURE_DESERTION) {
        root->desertion = *failure;
        timer_start(root->leniency, DESERTION_PATIENCE_MS);
    } else {
        pass_verdict(root, failure);
    }
}

static bool srun_is_gone(void)
{
    return local_await(AGENT_CONTROL_FD, 0, 0);
}

static void on_deadline(int, short, void *arg)
{
    struct root *root = arg;

    if (timer_running(root->patience))
        pass_verdict(root, &root->symptom);
    if ((has_children(root) ||
         (overseer_is_collecting(root->overseer) && mesh_is_needed(root->mesh))) &&
        !srun_is_gone()) {
        ask_srun_to_wait();
        timer_start(root->deadline, FINISH_TIMEOUT_MS);
    } else {
        event_base_loopbreak(root->base);
    }
}

static void on_changed(void *arg)
{
    struct root *root = arg;
    bool awaits_top = !root->mesh || mesh_awaits_children(root->mesh);

    if (!awaits_top && root->desk.placed == root->desk.terms.shape.nodes)
        lobby_close(root->lobby);
    if (root->finishing && (awaits_top || !mesh_is_needed(root->mesh)))
        timer_soon(root->deadline);
}

/* srun is done with the step, or has died. Any rank that is left dies when our link closes. */
static void on_control(int, short, void *arg)
{
    struct root *root = arg;

    event_del(root->control);
    root->finishing = true;
    if (root->hub.post) {
        tree_send_down(mesh_tree(root->mesh), MESSAGE_RELEASE, buffer_empty());
        post_close_nodes(root->hub.post);
    }
    if (has_children(root) ||
        (root->setup->report && root->desk.terms.shape.ranks > BRIEF_REPORT_RANKS))
        ask_srun_to_wait();
    timer_start(root->deadline, srun_is_gone() ? 0 : FINISH_TIMEOUT_MS);
    on_changed(root);
}

static void on_ended(void *arg)
{
    struct root *root = arg;

    if (root->hub.family)
        family_end(root->hub.family);
}

static struct doorbell_place place_of(const struct control_setup *setup)
{
    return (struct doorbell_place){{setup->site.port_low, setup->site.port_high},
                                   setup->site.munge_socket,
                                   (uint32_t)setup->srun,
                                   setup->step};
}

static bool on_visitor(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct root *root = arg;

    if (type == MESSAGE_HELLO)
        return root->hub.switchboard && switchboard_adopt(root->hub.switchboard, link, body);
    if (root->overseer)
        desk_receive(overseer_desk(root->overseer), link, type, body);
    else
        link_send_empty(link, MESSAGE_UNCONTAINED);
    return root->overseer;
}

static void open_doorbell(struct root *root)
{
    const struct doorbell_place place = place_of(root->setup);

    root->doorbell = doorbell_listen(root->base, &place, on_visitor, root);
    if (!root->doorbell)
        report(&(struct control_report){
            .outcome = CONTROL_NOTICE,
            .message = {"srig and the job's other steps cannot reach this one, as no port is free. "
                        "Ask your admin to widen ports= in plugstack.conf"}});
}

static void open_tree(struct root *root)
{
    static const struct mesh_ops ops = {
        .failed = on_failed, .ended = on_ended, .changed = on_changed};
    static const struct family_ops family_ops = {on_failed, on_changed};
    const struct doorbell_place place = place_of(root->setup);
    const struct join_terms *terms = &root->desk.terms;

    root->mesh = mesh_create(root->base, &terms->shape, terms->node_timeout_s, &ops, root);

    struct tree *tree = mesh_tree(root->mesh);

    root->rollcall = rollcall_create(root->base, tree);
    if (root->setup->mpi == CONTROL_MPI_AUTO)
        hub_open(&root->hub, tree, &place,
                 (struct family_parts){root->base, root->setup,
                                       .output = root->fds[CONTROL_FD_OUTPUT],
                                       .errors = root->fds[CONTROL_FD_ERRORS]},
                 &family_ops, root);
    if (root->setup->is_mustered)
        muster_open_root(&root->muster, tree);
    if (root->setup->has_impi)
        root->envoy = envoy_create(root->base, tree, root->setup, report);
    if (terms->wants_times)
        root->scoreboard = scoreboard_create(tree, print_line);
    if (root->overseer)
        overseer_open(root->overseer, tree);
}

static bool on_caller(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct root *root = arg;

    if (type == MESSAGE_ATTACH)
        return root->mesh && mesh_adopt(root->mesh, link, body);
    if (type != MESSAGE_JOIN || !join_desk_place(&root->desk, link, body))
        return false;
    if (!root->mesh)
        open_tree(root);
    on_changed(root);
    return false;
}

static void conclude(struct root *root)
{
    struct control_report done = {.outcome = CONTROL_DONE};
    bool has_deserter = timer_running(root->leniency);

    root->finishing = false;
    event_del(root->deadline);
    event_del(root->leniency);
    /* A parent may be waiting for a rank that left without finalizing. */
    if (has_deserter && root->setup->parent[0])
        pass_verdict(root, &root->desertion);
    if (root->overseer)
        overseer_conclude(root->overseer, &done);
    if (root->hub.family && family_exit_code(root->hub.family) != 0) {
        done.exit_code = MAX(done.exit_code, family_exit_code(root->hub.family));
        done.has_exit_code = true;
    }
    if (root->hub.family && !tree_is_ending(mesh_tree(root->mesh)) && !srun_is_gone())
        family_take_leave(root->hub.family);
    report(&done);
}

void root_run(struct event_base *base, const struct control_setup *setup,
              const int fds[CONTROL_ROOT_FDS])
{
    int listener = fds[CONTROL_FD_LISTENER];
    const struct control_site *site = &setup->site;
    struct root root = {
        .base = base,
        .setup = setup,
        .fds = fds,
        .auth = {site->munge_socket, setup->step_key},
        .desk.port = net_local_address(listener).port,
        .desk.terms = {.shape = {.fanout = site->fanout, .position = SHAPE_ROOT},
                       .mpi_timeout_s = site->mpi_timeout_s,
                       .node_timeout_s = site->node_timeout_s,
                       .job = setup->job,
                       .step = setup->step,
                       .mpi_timeout_is_firm = setup->mpi_timeout_is_firm,
                       .wants_times = setup->wants_times},
    };

    report(&(struct control_report){.outcome = CONTROL_READY});
    if (setup->contained)
        root.overseer = overseer_create(base, setup, fds[CONTROL_FD_EVENTS], report);
    if (setup->contained || setup->mpi == CONTROL_MPI_AUTO)
        open_doorbell(&root);
    root.lobby = lobby_create(base, &root.auth, listener, on_caller, &root);
    root.control = watch_readable(base, AGENT_CONTROL_FD, on_control, &root);
    root.deadline = timer_new(base, on_deadline, &root);
    root.leniency = timer_new(base, on_leniency_over, &root);
    root.patience = timer_new(base, on_patience_over, &root);
    event_base_dispatch(base);
    conclude(&root);

    envoy_destroy(root.envoy);
    overseer_destroy(root.overseer);
    event_free(root.leniency);
    event_free(root.patience);
    event_free(root.deadline);
    event_free(root.control);
    lobby_destroy(root.lobby);
    hub_close(&root.hub);
    doorbell_destroy(root.doorbell);
    scoreboard_destroy(root.scoreboard);
    rollcall_destroy(root.rollcall);
    mesh_destroy(root.mesh);
    join_desk_clear(&root.desk);
}
