#include "mpi/agent/muster.h"

static void release(struct tree *tree)
{
    tree_publish(tree, MESSAGE_GO, buffer_empty());
}

static bool on_present(void *arg, int link, struct reader *body)
{
    struct muster *muster = arg;

    if (++muster->present == tree_shape(muster->tree)->nodes)
        release(muster->tree);
    return link != TREE_PARENT && reader_finished(body);
}

static bool on_go(void *arg, int link, struct reader *body)
{
    struct muster *muster = arg;

    release(muster->tree);
    muster->is_pending = false;
    muster->changed(muster->arg);
    return link == TREE_PARENT && reader_finished(body);
}

void muster_open_root(struct muster *muster, struct tree *tree)
{
    *muster = (struct muster){.tree = tree};
    tree_subscribe(tree, MESSAGE_PRESENT, on_present, muster);
}

void muster_open_node(struct muster *muster, struct tree *tree, void (*changed)(void *arg),
                      void *arg)
{
    *muster = (struct muster){tree, 0, true, changed, arg};
    tree_subscribe(tree, MESSAGE_GO, on_go, muster);
}

void muster_answer(struct muster *muster, const char *objection)
{
    const struct roster_node *self = tree_node(muster->tree, TREE_SELF);

    if (objection[0])
        tree_fail(muster->tree, FAILURE_CAUSE, 1, "%s cannot start: %s",
                  roster_label_ranks(self->name, self->ranks, self->rank_count).text, objection);
    else
        tree_send(muster->tree, TREE_PARENT, MESSAGE_PRESENT, buffer_empty());
}
