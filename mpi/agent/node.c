/*
 * A node's agent joins the tree before it listens to slurmstepd, and each task waits for its answer
 * before it runs. So no rank ever runs on a node whose loss would go unnoticed.
 */
#include "common/clock.h"
#include "common/local.h"
#include "common/loop.h"
#include "common/text.h"
#include "mpi/agent/agent.h"
#include "mpi/agent/bootstrap.h"
#include "mpi/agent/muster.h"
#include "mpi/contain/courier.h"
#include "mpi/impi/embassy.h"
#include "mpi/tree/join.h"
#include "mpi/tree/lobby.h"
#include "mpi/tree/mesh.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    GOODBYE_TIMEOUT_MS = 5000
};

struct node {
    struct event_base *base;
    const struct control_setup *setup;
    uint64_t start_us;
    struct auth auth;
    struct tasks tasks;
    uint32_t waiting_count;
    int listener; /* until the lobby takes it */
    int pmgr_socket;
    int warden; /* -1 if the step is not contained */
    struct join *join;
    struct lobby *lobby;
    struct mesh *mesh;
    struct bootstrap *mpi;   /* nullptr unless the step asks for it */
    struct courier *courier; /* likewise, and until the node is announced */
    struct embassy *embassy; /* nullptr unless the step asks for it */
    struct muster muster;
    bool started;
    struct error trouble; /* if not started, why not */
    struct event *control;
    struct event *review;
    struct event *goodbye;
    size_t unsent; /* when that was last started */
    bool stepd_gone;
};

static void on_changed(void *arg)
{
    struct node *node = arg;

    timer_soon(node->review);
}

static void await_parting(struct node *node)
{
    node->unsent = mesh_backlog(node->mesh);
    timer_start(node->goodbye, GOODBYE_TIMEOUT_MS);
}

/* The goodbye may be behind a whole subtree's accounts, which are not given up while they move. */
static void on_goodbye_timeout(int, short, void *arg)
{
    struct node *node = arg;

    if (mesh_backlog(node->mesh) < node->unsent)
        await_parting(node);
    else
        event_base_loopbreak(node->base);
}

static void answer_start(struct node *node, uint32_t local, int socket)
{
    struct control_answer answer = {.trouble = node->trouble};
    struct buffer *environment = buffer_create();
    int pmi_fd = -1;

    answer.may_start = node->started && !tree_is_ending(mesh_tree(node->mesh)) &&
                       (!node->mpi || bootstrap_start(node->mpi, local, environment, &pmi_fd,
                                                      &answer.trouble) == 0);
    embassy_put_environment(node->embassy, local, environment);
    if (environment->length > 0)
        memcpy(answer.environment, environment->data,
               MIN(environment->length, sizeof(answer.environment) - 2));
    if (local_send(socket, &answer, sizeof(answer), &pmi_fd, pmi_fd >= 0) < 0) {
        answer.may_start = false;
        error_set(
            &answer.trouble,
            "cannot be given PMI_FD: %m. Ask your admin to raise slurmd's limit on open files");
        local_send(socket, &answer, sizeof(answer), nullptr, 0);
    }
    if (pmi_fd >= 0)
        close(pmi_fd);
    buffer_release(environment);
}

static void answer_waiting_tasks(struct node *node)
{
    if (node->started && !tree_is_ending(mesh_tree(node->mesh)) &&
        (node->muster.is_pending || !embassy_is_ready(node->embassy) ||
         (node->mpi && !bootstrap_is_ready(node->mpi))))
        return;
    for (uint32_t local = 0; node->waiting_count > 0; local++) {
        struct task *task = &node->tasks.all[local];

        if (!task->is_waiting)
            continue;
        task->is_waiting = false;
        node->waiting_count--;
        answer_start(node, local, task->socket);
        close(task->socket);
    }
}

/*
 * An agent outlives its ranks for as long as their data, or a node below, needs it. It also waits
 * for slurmstepd to collect them: were that to die first, nobody else would tell srun.
 */
static bool may_part(const struct node *node)
{
    return (node->stepd_gone || tasks_are_collected(&node->tasks)) && !mesh_is_needed(node->mesh) &&
           !courier_is_open(node->courier) && embassy_is_done(node->embassy) &&
           (!node->mpi || bootstrap_is_done(node->mpi) || tree_is_ending(mesh_tree(node->mesh)));
}

static void on_review(int, short, void *arg)
{
    struct node *node = arg;

    answer_waiting_tasks(node);
    if (node->lobby && !mesh_awaits_children(node->mesh))
        lobby_close(node->lobby);
    if (node->tasks.exited_count < node->tasks.count && !node->stepd_gone)
        return;
    if (!node->started || !mesh_has_parent(node->mesh)) {
        event_base_loopbreak(node->base);
    } else if (!timer_running(node->goodbye) && may_part(node)) {
        mesh_say_goodbye(node->mesh);
        await_parting(node);
    }
}

static void on_ended(void *arg)
{
    struct node *node = arg;

    if (courier_is_open(node->courier))
        courier_end(node->courier);
    else
        tasks_kill(&node->tasks);
    embassy_end(node->embassy);
    on_changed(node);
}

static void on_task_exited(void *arg, uint32_t local, int status)
{
    struct node *node = arg;

    if (local >= node->tasks.count || node->tasks.all[local].exited)
        return;
    node->tasks.all[local].exited = true;
    node->tasks.exited_count++;
    if (node->mpi)
        bootstrap_exited(node->mpi, local, status);
    embassy_exited(node->embassy, local, status);
    on_changed(node);
}

static void on_warden_gone(void *arg, bool died)
{
    struct node *node = arg;

    for (uint32_t local = 0; local < node->tasks.count; local++) {
        if (node->tasks.all[local].collected)
            on_task_exited(node, local, node->tasks.all[local].status);
    }
    if (died)
        tasks_kill(&node->tasks);
    on_changed(node);
}

/* Only a task's environment has its rank in a heterogeneous step; the first gives the offset. */
static void announce(struct node *node, const struct control_task *task)
{
    static const struct courier_ops ops = {on_task_exited, on_warden_gone};
    const uint32_t *component_ranks = node->setup->component_ranks;
    uint32_t *ranks = must_allocate(node->tasks.count, sizeof(*ranks));
    char name[sizeof(task->node)];

    for (uint32_t local = 0; local < node->tasks.count; local++)
        ranks[local] = component_ranks[local] + task->rank - component_ranks[task->local];
    text_escape(name, sizeof(name), task->node, strnlen(task->node, sizeof(task->node)));
    tree_announce(mesh_tree(node->mesh), name, ranks, node->tasks.count);
    free(ranks);
    if (node->setup->is_mustered)
        muster_answer(&node->muster, node->setup->objection.text);
    if (node->mpi)
        bootstrap_open(node->mpi, task);
    embassy_open(node->embassy);
    if (node->warden >= 0)
        node->courier = courier_create(node->base, node->mesh, node->warden, &ops, node);
}

/* Takes over the socket, which only a START has. */
static void on_task(struct node *node, const struct control_task *event, int socket)
{
    struct task *task = &node->tasks.all[event->local];

    if (node->started && !tree_node(mesh_tree(node->mesh), TREE_SELF))
        announce(node, event);
    if (event->event == CONTROL_START) {
        task->pid = event->pid;
        node->waiting_count += !task->is_waiting;
        task->is_waiting = true;
        task->socket = socket;
        if (node->mpi && node->started)
            bootstrap_admit(node->mpi, event);
        answer_waiting_tasks(node);
        return;
    }
    task->collected = true;
    task->status = event->status;
    /* The warden tells of an exit only after it has told of the cause. */
    if (!courier_is_open(node->courier))
        on_task_exited(node, event->local, event->status);
    on_changed(node);
}

static void on_stepd_gone(struct node *node)
{
    event_del(node->control);
    node->stepd_gone = true;
    if (node->started && !tasks_are_collected(&node->tasks)) {
        struct tree *tree = mesh_tree(node->mesh);
        const struct roster_node *self = tree_node(tree, TREE_SELF);

        tree_fail(tree, FAILURE_LOST, 1,
                  "the slurmstepd of %s ended before its tasks. Ask your admin to read slurmd's "
                  "log on that node",
                  self ? roster_label_ranks(self->name, self->ranks, self->rank_count).text
                       : "a node that was still starting");
        tasks_kill(&node->tasks);
    }
    on_changed(node);
}

static void on_control(int, short, void *arg)
{
    struct node *node = arg;
    struct control_task event;
    int socket = -1;
    ssize_t length = 0;

    while ((length = local_receive(AGENT_CONTROL_FD, &event, sizeof(event), &socket, 1,
                                   MSG_DONTWAIT)) > 0) {
        if (length == sizeof(event) && event.local < node->tasks.count)
            on_task(node, &event, socket);
        else if (socket >= 0)
            close(socket);
    }
    if (length == 0 || errno != EAGAIN)
        on_stepd_gone(node);
}

static void listen_to_stepd(struct node *node)
{
    node->control = watch_readable(node->base, AGENT_CONTROL_FD, on_control, node);
}

static bool on_caller(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct node *node = arg;

    return type == MESSAGE_ATTACH && mesh_adopt(node->mesh, link, body);
}

static void on_joined(void *arg, const struct join_terms *terms, struct link *parent)
{
    static const struct mesh_ops ops = {.ended = on_ended, .changed = on_changed};
    struct node *node = arg;
    const struct control_report ready = {.outcome = CONTROL_READY};

    listen_to_stepd(node);
    node->mesh = mesh_create(node->base, &terms->shape, terms->node_timeout_s, &ops, node);
    if (node->setup->is_mustered)
        muster_open_node(&node->muster, mesh_tree(node->mesh), on_changed, node);
    if (node->setup->has_impi)
        node->embassy =
            embassy_create(node->base, mesh_tree(node->mesh), node->setup, on_changed, node);
    if (node->setup->mpi != CONTROL_MPI_NONE) {
        const struct bootstrap_parts parts = {node->base,
                                              node->setup,
                                              terms,
                                              mesh_tree(node->mesh),
                                              &node->tasks,
                                              node->start_us,
                                              (uint32_t)node->auth.step_key,
                                              on_changed,
                                              node,
                                              node->embassy};

        node->mpi = bootstrap_create(&parts, node->pmgr_socket, &node->trouble);
        if (!node->mpi) {
            link_destroy(parent);
            return;
        }
    }

    int keepsake = node->mpi ? bootstrap_keepsake(node->mpi) : -1;

    node->started = true;
    mesh_attach(node->mesh, parent);
    local_send(AGENT_CONTROL_FD, &ready, sizeof(ready), &keepsake, keepsake >= 0);
    node->lobby = lobby_create(node->base, &node->auth, node->listener, on_caller, node);
    node->listener = -1;
    on_changed(node);
}

static void on_join_failed(void *arg, const struct error *err)
{
    struct node *node = arg;

    node->trouble = *err;
    listen_to_stepd(node);
}

static int read_setup(struct node *node, struct join_request *request, struct error *err)
{
    const struct control_setup *setup = node->setup;
    char *key = nullptr;
    unsigned long port = strtoul(setup->ticket, &key, 10);

    if (*key != ':' || port > UINT16_MAX || !setup->root_host[0] ||
        text_parse_number(setup->nodes, 1, SHAPE_NODES_MAX, &request->nodes) < 0 ||
        text_parse_number(setup->ranks, 1, SHAPE_RANKS_MAX, &request->ranks) < 0)
        return error_set(err,
                         "cannot serve this step: it has over %d nodes or %d ranks, or something "
                         "changed its SLURM_ variables",
                         SHAPE_NODES_MAX, SHAPE_RANKS_MAX);
    node->auth = (struct auth){setup->site.munge_socket, strtoull(key + 1, nullptr, 16)};
    request->root.port = (uint16_t)port;
    snprintf(request->root.host, sizeof(request->root.host), "%s", setup->root_host);
    return 0;
}

static void start(struct node *node)
{
    static const struct join_ops ops = {on_joined, on_join_failed};
    const struct control_site *site = &node->setup->site;
    struct join_request request;
    struct error err;

    if (read_setup(node, &request, &err) == 0)
        node->listener = net_listen((struct net_ports){site->port_low, site->port_high}, &err);
    if (node->listener < 0) {
        on_join_failed(node, &err);
        return;
    }
    request.port = net_local_address(node->listener).port;
    node->join = join_start(node->base, &node->auth, &request, &ops, node);
}

void node_run(struct event_base *base, const struct control_setup *setup, int pmgr_socket,
              int warden)
{
    struct node node = {
        .base = base, .setup = setup, .listener = -1, .pmgr_socket = pmgr_socket, .warden = warden};

    node.start_us = clock_now_us();
    node.tasks.count = setup->local_count;
    node.tasks.all = must_allocate(node.tasks.count, sizeof(*node.tasks.all));
    node.review = timer_new(base, on_review, &node);
    node.goodbye = timer_new(base, on_goodbye_timeout, &node);
    start(&node);
    event_base_dispatch(base);

    embassy_destroy(node.embassy);
    courier_destroy(node.courier);
    bootstrap_destroy(node.mpi);
    lobby_destroy(node.lobby);
    mesh_destroy(node.mesh);
    join_destroy(node.join);
    if (node.listener >= 0)
        close(node.listener);
    event_free(node.control);
    event_free(node.goodbye);
    event_free(node.review);
    free(node.tasks.all);
}
