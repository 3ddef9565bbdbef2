#include "mpi/contain/courier.h"

#include "common/bulletin.h"
#include "common/loop.h"
#include "common/stream.h"

/* Every rank's account passes through the top agent, so a node sends its own together. */
enum {
    BATCH_BYTES = 64 * 1024,
    HOLD_MS = 20
};

struct courier {
    struct mesh *mesh;
    struct stream *warden; /* nullptr once it is gone */
    const struct courier_ops *ops;
    void *arg;
    bool done;
    struct buffer *batch; /* the next MESSAGE_BULLETIN */
    bool is_urgent;       /* it has more than accounts and milestones */
    struct event *hold;
};

bool courier_is_open(const struct courier *courier)
{
    return courier && courier->warden;
}

void courier_end(struct courier *courier)
{
    struct buffer *body = order_encode(&(struct order){.verb = ORDER_END});

    stream_send_frame(courier->warden, 0, body);
    buffer_release(body);
}

static bool on_order(void *arg, int link, struct reader *body)
{
    struct courier *courier = arg;
    struct buffer *copy = buffer_create();

    buffer_put(copy, body->next, body->left);
    if (link == TREE_PARENT) {
        tree_send_down(mesh_tree(courier->mesh), MESSAGE_ORDER, copy);
        if (courier->warden)
            stream_send_frame(courier->warden, 0, copy);
    }
    buffer_release(copy);
    return link == TREE_PARENT;
}

static void send_batch(int, short, void *arg)
{
    struct courier *courier = arg;

    if (courier->batch->length == 0)
        return;
    tree_send(mesh_tree(courier->mesh), TREE_PARENT, MESSAGE_BULLETIN, courier->batch);
    buffer_release(courier->batch);
    courier->batch = buffer_create();
    courier->is_urgent = false;
    event_del(courier->hold);
}

static void send_if_urgent(struct courier *courier)
{
    if (courier->is_urgent)
        send_batch(-1, 0, courier);
}

static void add_to_batch(struct courier *courier, const struct bulletin *bulletin)
{
    struct bulletin fitted = bulletin_fit(bulletin, mesh_backlog(courier->mesh));
    struct buffer *body = bulletin_encode(&fitted);

    if (courier->batch->length + body->length > BATCH_BYTES)
        send_batch(-1, 0, courier);
    buffer_put_bytes(courier->batch, body->data, body->length);
    buffer_release(body);
    courier->is_urgent |= fitted.kind != BULLETIN_FINAL && fitted.kind != BULLETIN_MILESTONE;
}

static bool on_bulletins(void *courier, int link, struct reader *body)
{
    struct bulletin bulletin;

    do {
        struct reader one = reader_bytes(body);

        if (link == TREE_PARENT || !bulletin_decode(&one, &bulletin))
            return false;
        add_to_batch(courier, &bulletin);
    } while (body->left > 0);
    send_batch(-1, 0, courier);
    return true;
}

static void part_with_warden(struct courier *courier)
{
    struct tree *tree = mesh_tree(courier->mesh);
    const struct roster_node *self = tree_node(tree, TREE_SELF);

    stream_destroy(courier->warden);
    courier->warden = nullptr;
    send_batch(-1, 0, courier);
    if (!courier->done)
        tree_fail(tree, FAILURE_CAUSE, 1,
                  "the warden of %s died, so no limit holds there. Ask your admin to check the "
                  "node, then run the step again",
                  roster_label_ranks(self->name, self->ranks, self->rank_count).text);
    courier->ops->gone(courier->arg, !courier->done);
}

static void on_warden(void *arg)
{
    struct courier *courier = arg;
    struct bulletin bulletin;
    struct reader body;
    struct error err;
    uint32_t type = 0;
    int taken = 0;

    while ((taken = stream_take_frame(courier->warden, MESSAGE_LENGTH_MAX, &type, &body, &err)) >
               0 &&
           bulletin_decode(&body, &bulletin)) {
        if (bulletin.kind == BULLETIN_DONE) {
            courier->done = true;
        } else if (bulletin.kind == BULLETIN_EXITED) {
            /* The cause goes up before anything that the exit sets off. */
            send_if_urgent(courier);
            courier->ops->exited(courier->arg, bulletin.rank, (int)bulletin.number);
        } else {
            add_to_batch(courier, &bulletin);
        }
    }
    send_if_urgent(courier);
    if (taken != 0 || courier->done || courier->warden->ended)
        part_with_warden(courier);
    else if (courier->batch->length > 0 && !timer_running(courier->hold))
        timer_start(courier->hold, HOLD_MS);
}

struct courier *courier_create(struct event_base *base, struct mesh *mesh, int warden,
                               const struct courier_ops *ops, void *arg)
{
    struct courier *courier = must_allocate(1, sizeof(*courier));

    *courier = (struct courier){.mesh = mesh, .ops = ops, .arg = arg, .batch = buffer_create()};
    courier->hold = timer_new(base, send_batch, courier);
    courier->warden = stream_create(base, warden, STREAM_READ_AHEAD, on_warden, courier);
    tree_subscribe(mesh_tree(mesh), MESSAGE_ORDER, on_order, courier);
    tree_subscribe(mesh_tree(mesh), MESSAGE_BULLETIN, on_bulletins, courier);
    return courier;
}

void courier_destroy(struct courier *courier)
{
    if (!courier)
        return;
    stream_destroy(courier->warden);
    event_free(courier->hold);
    buffer_release(courier->batch);
    free(courier);
}
