#include "tests/fuzz/step.h"

#include "mpi/pmi/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"

#include <fcntl.h>

struct step step;

void step_ignore(void *)
{
}

static void ignore_rank(void *, uint32_t)
{
}

void step_check_failure(void *, const struct failure *failure)
{
    assert(failure->exit_code != 0);
}

static void on_world_changed(void *node)
{
    pmi_server_resume(((struct step_node *)node)->pmi);
}

/* Whatever was asked, the reply is one whole message. */
static void on_reply(void *arg, uint32_t local, const char *bytes, size_t length, int)
{
    static struct pmi_message reply;

    assert(local < ((struct step_node *)arg)->world.local_count);
    assert(pmi_wire_parse(bytes, length, &reply) == (ssize_t)length);
}

static void open_node(struct step_node *node, struct tree *tree)
{
    static const struct pmi_server_ops ops = {on_reply, ignore_rank};
    uint32_t count = tree_node(tree, TREE_SELF)->rank_count;

    node->world = (struct world){
        .base = loop_base(),
        .tree = tree,
        .coll = coll_create(loop_base(), tree, count, &(struct coll_timeout){}, nullptr),
        .local_count = count,
        .scratch = "fuzz-scratch",
        .job = STEP_JOB,
        .changed = on_world_changed,
        .boots = ignore_rank,
        .arg = node,
    };
    world_open(&node->world);
    node->pmi = pmi_server_create(&node->world, &ops, node);
}

void step_open(uint32_t nodes, uint32_t ranks)
{
    static const struct family_ops ops = {step_check_failure, step_ignore};
    static int nowhere;

    nowhere = nowhere ? nowhere : open("/dev/null", O_WRONLY | O_CLOEXEC);
    step.grove = grove_create(&(struct shape){nodes, ranks, STEP_FANOUT, 0}, 1);
    step.root = step.grove->nodes[nodes].tree;
    step.setup.job = STEP_JOB;
    for (uint32_t i = 0; i < nodes; i++)
        open_node(&step.nodes[i], step.grove->nodes[i].tree);
    hub_open(&step.hub, step.root, &(struct doorbell_place){.munge_socket = ""},
             (struct family_parts){loop_base(), &step.setup, .errors = nowhere}, &ops, nullptr);
}

void step_settle(void)
{
    do {
        grove_settle(step.grove);
        loop_turn();
    } while (step.grove->letters > 0);
}

void step_close(void)
{
    grove_settle(step.grove);
    hub_close(&step.hub);
    for (struct step_node *node = step.nodes; node < step.nodes + step.grove->shape.nodes; node++) {
        pmi_server_destroy(node->pmi);
        world_close(&node->world);
        coll_destroy(node->world.coll);
    }
    grove_destroy(step.grove);
}
