#include "tests/scale/step.h"

#include "common/loop.h"
#include "mpi/coll/rollcall.h"
#include "mpi/contain/courier.h"
#include "mpi/tree/lobby.h"
#include "mpi/world/venue.h"
#include "tests/scale/ranks.h"
#include "tests/scale/warden.h"

#include <err.h>
#include <fcntl.h>

enum {
    JOB = 1,
    NODE_TIMEOUT_S = 120,
    LAUNCH_INTERVAL_MS = 10,
};

struct model step;

static const struct auth auth = {"", 0};

void step_require(bool holds, const char *what)
{
    if (!holds)
        errx(EXIT_FAILURE, "%u nodes: %s. srun said:\n%.*s", step.node_count, what,
             (int)step.printed->length, (const char *)step.printed->data);
}

static void print(const char *line)
{
    buffer_put(step.printed, line, strlen(line));
    buffer_put(step.printed, "\n", 1);
}

static void tell_srun(const struct control_report *report)
{
    print(report->message.text);
}

static void on_failed(void *, const struct failure *failure)
{
    print(failure->why.text);
    tree_end(mesh_tree(step.mesh));
}

static void ignore(void *)
{
}

static void open_tree(void)
{
    static const struct mesh_ops ops = {on_failed, ignore, ignore};
    struct event_base *base = host_base(&step.root);

    step.mesh = mesh_create(base, &step.desk.terms.shape, NODE_TIMEOUT_S, &ops, nullptr);

    struct tree *tree = mesh_tree(step.mesh);
    struct post *post = post_create(tree, 0);

    rollcall_create(base, tree);
    venue_create(base, post, switchboard_create(base, JOB, &(struct doorbell_place){}, post), 0);
    overseer_open(step.overseer, tree);
}

static bool on_root_caller(void *, struct link *link, uint32_t type, struct reader *body)
{
    if (type == MESSAGE_ATTACH)
        return mesh_adopt(step.mesh, link, body);
    step_require(type == MESSAGE_JOIN && join_desk_place(&step.desk, link, body),
                 "a node got no place");
    if (!step.mesh)
        open_tree();
    return false;
}

static int listen_anywhere(void)
{
    struct error err;
    int listener = net_listen((struct net_ports){}, &err);

    step_require(listener >= 0, err.text);
    return listener;
}

void step_start_root(void)
{
    static const struct control_setup setup = {.job = JOB, .fails_step = true, .report = true};
    struct event_base *base = host_base(&step.root);
    int listener = listen_anywhere();

    step.desk.port = network_port(listener);
    step.desk.terms = (struct join_terms){.shape = {.fanout = step.fanout, .position = SHAPE_ROOT},
                                          .mpi_timeout_s = STEP_MPI_TIMEOUT_S,
                                          .node_timeout_s = NODE_TIMEOUT_S,
                                          .job = JOB};
    step.overseer =
        overseer_create(base, &setup, open("/dev/null", O_WRONLY | O_CLOEXEC), tell_srun);
    lobby_create(base, &auth, listener, on_root_caller, nullptr);
}

static void on_ended(void *)
{
    step.ended++;
}

static void on_changed(void *arg)
{
    struct node *node = arg;

    if (node->is_warden_gone && !mesh_is_needed(node->mesh))
        mesh_say_goodbye(node->mesh);
}

static void on_exited(void *arg, uint32_t local, int status)
{
    struct node *node = arg;

    if (node->pmi)
        pmi_server_exited(node->pmi, local, status);
    server_exited(node->pmgr, local, status);
}

static void on_warden_gone(void *arg, bool died)
{
    struct node *node = arg;

    node->is_warden_gone = !died;
    on_changed(node);
}

static bool on_node_caller(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct node *node = arg;

    return type == MESSAGE_ATTACH && mesh_adopt(node->mesh, link, body);
}

static bool is_suspended(void *)
{
    return false;
}

static void on_world_changed(void *arg)
{
    struct node *node = arg;

    if (node->pmi)
        pmi_server_resume(node->pmi);
}

static void on_boot(void *, uint32_t)
{
}

/*
 * Every real node holds the whole layout and PMI store, and one process cannot hold 10,000 of each.
 * So only the first agent at each depth does, which has the most nodes beneath it.
 */
static bool is_whole(struct shape shape)
{
    while (shape.position % shape.fanout == 1)
        shape.position = shape_parent(&shape);
    return step.is_whole || shape.position == 0;
}

static uint64_t depth_of(struct shape shape)
{
    uint64_t depth = 0;

    for (; shape.position != SHAPE_ROOT; depth++)
        shape.position = shape_parent(&shape);
    return depth;
}

static void announce(struct node *node)
{
    uint32_t *ranks = must_allocate(step.local_count, sizeof(*ranks));
    char name[16];

    for (uint32_t local = 0; local < step.local_count; local++)
        ranks[local] = node_rank(node, local);
    snprintf(name, sizeof(name), "n%u", node->index + 1);
    tree_announce(node->world.tree, name, ranks, step.local_count);
    world_take_seat(&node->world, (struct layout_node){.applications = 1});
    free(ranks);
}

static void on_launch(int, short, void *arg)
{
    struct node *node = arg;

    ranks_launch(node, node->launched++);
    if (node->launched < step.local_count)
        timer_start(node->launch, LAUNCH_INTERVAL_MS);
    else
        warden_tell_ready(node);
}

static void on_joined(void *arg, const struct join_terms *terms, struct link *parent)
{
    static const struct mesh_ops mesh_ops = {.ended = on_ended, .changed = on_changed};
    static const struct courier_ops courier_ops = {on_exited, on_warden_gone};
    const struct coll_timeout timeout = {terms->mpi_timeout_s, false, is_suspended, nullptr};
    struct node *node = arg;
    struct event_base *base = host_base(&node->host);

    node->host.tally.depth = depth_of(terms->shape);
    node->mesh = mesh_create(base, &terms->shape, terms->node_timeout_s, &mesh_ops, node);

    struct tree *tree = mesh_tree(node->mesh);

    node->world =
        (struct world){.base = base,
                       .tree = tree,
                       .coll = coll_create(base, tree, step.local_count, &timeout, nullptr),
                       .local_count = step.local_count,
                       .job = terms->job,
                       .scratch = "",
                       .changed = on_world_changed,
                       .boots = on_boot,
                       .arg = node};
    node->pmgr = server_create(base, tree, node->world.coll, step.local_count, ignore, nullptr);
    if (is_whole(terms->shape))
        world_open(&node->world);
    else
        node->world.post = post_create(tree, 0);
    ranks_create(node, is_whole(terms->shape));
    mesh_attach(node->mesh, parent);
    lobby_create(base, &auth, node->listener, on_node_caller, node);
    announce(node);
    node->warden = network_open_local();
    courier_create(base, node->mesh, node->warden, &courier_ops, node);
    if (node->is_hasty)
        ranks_meet(node, 1);
    node->launch = timer_new(base, on_launch, node);
    timer_soon(node->launch);
}

static void on_join_failed(void *, const struct error *err)
{
    step_require(false, err->text);
}

void step_start_node(struct node *node)
{
    static const struct join_ops ops = {on_joined, on_join_failed};

    node->listener = listen_anywhere();
    node->join = join_start(host_base(&node->host), &auth,
                            &(struct join_request){{"10.77.0.1", step.desk.port},
                                                   step.node_count,
                                                   step_ranks(),
                                                   network_port(node->listener)},
                            &ops, node);
}
