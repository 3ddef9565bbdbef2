#include "mpi/tree/join.h"

#include "common/must.h"

#include <stdio.h>

/* The root agent calls MUNGE twice for each node, and any node or its parent may be last in line.
 */
enum {
    PATIENCE_PER_NODE_MS = 3
};

struct join {
    struct event_base *base;
    const struct auth *auth;
    const struct join_ops *ops;
    void *arg;
    struct join_request request;
    struct join_terms terms;
    struct net_address callee;
    struct link *link;
    bool placed;
};

static void put_address(struct buffer *body, const struct net_address *address)
{
    buffer_put_string(body, address->host);
    buffer_put_u32(body, address->port);
}

static struct net_address read_address(struct reader *body)
{
    struct net_address address;

    snprintf(address.host, sizeof(address.host), "%s", reader_string(body));
    address.port = (uint16_t)reader_u32(body);
    return address;
}

static void call(struct join *join, const struct net_address *address);

static void on_opened(void *arg, struct link *link)
{
    struct join *join = arg;

    if (join->placed) {
        join->link = nullptr;
        join->ops->joined(join->arg, &join->terms, link);
        return;
    }

    /* The address by which this node reaches srun is taken to work for the other nodes too. */
    struct net_address self = net_local_address(link_fd(link));
    struct buffer *body = buffer_create();

    self.port = join->request.port;
    buffer_put_u32(body, join->request.nodes);
    buffer_put_u32(body, join->request.ranks);
    put_address(body, &self);
    link_send(link, MESSAGE_JOIN, body);
    buffer_release(body);
}

static void on_closed(void *arg, struct link *link, const char *why)
{
    struct join *join = arg;
    struct error err;

    error_set(&err,
              "cannot reach %s at %s port %u (%s). Ask your admin to check MUNGE and the "
              "firewall; ports= in plugstack.conf confines the agents to a range",
              join->placed ? "its parent agent" : "srun", join->callee.host, join->callee.port,
              why);
    link_destroy(link);
    join->link = nullptr;
    join->ops->failed(join->arg, &err);
}

static void on_message(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct join *join = arg;
    struct shape *shape = &join->terms.shape;

    shape->nodes = join->request.nodes;
    shape->ranks = join->request.ranks;
    shape->position = reader_u32(body);
    shape->fanout = reader_u32(body);
    join->terms.mpi_timeout_s = reader_u32(body);
    join->terms.node_timeout_s = reader_u32(body);
    join->terms.job = reader_u32(body);
    join->terms.step = reader_u32(body);
    join->terms.mpi_timeout_is_firm = reader_u32(body);
    join->terms.wants_times = reader_u32(body);

    struct net_address parent = read_address(body);

    if (type != MESSAGE_PLACE || !reader_finished(body) || shape->position >= shape->nodes ||
        shape->fanout < SHAPE_FANOUT_MIN || shape->fanout > SHAPE_FANOUT_MAX) {
        on_closed(join, link, "malformed answer");
        return;
    }
    /* A parent with no address of its own is on srun's host. */
    if (!parent.host[0])
        snprintf(parent.host, sizeof(parent.host), "%s", join->request.root.host);
    link_destroy(link);
    join->placed = true;
    call(join, &parent);
}

static void call(struct join *join, const struct net_address *address)
{
    static const struct link_ops ops = {on_opened, on_message, on_closed};

    join->callee = *address;
    join->link = link_dial(join->base, join->auth, address, &ops, join);
    link_allow(join->link, join->request.nodes * PATIENCE_PER_NODE_MS);
}

struct join *join_start(struct event_base *base, const struct auth *auth,
                        const struct join_request *request, const struct join_ops *ops, void *arg)
{
    struct join *join = must_allocate(1, sizeof(*join));

    *join = (struct join){.base = base, .auth = auth, .ops = ops, .arg = arg, .request = *request};
    call(join, &request->root);
    return join;
}

void join_destroy(struct join *join)
{
    if (!join)
        return;
    link_destroy(join->link);
    free(join);
}

bool join_desk_place(struct join_desk *desk, struct link *link, struct reader *body)
{
    struct shape *shape = &desk->terms.shape;
    uint32_t nodes = reader_u32(body);
    uint32_t ranks = reader_u32(body);
    struct net_address address = read_address(body);

    if (!reader_finished(body) || nodes == 0 || nodes > SHAPE_NODES_MAX || ranks > SHAPE_RANKS_MAX)
        return false;
    if (desk->placed == 0) {
        shape->nodes = nodes;
        shape->ranks = ranks;
        desk->addresses = must_allocate(nodes, sizeof(*desk->addresses));
    }
    if (nodes != shape->nodes || ranks != shape->ranks || desk->placed == nodes)
        return false;

    struct shape place = {.fanout = shape->fanout, .position = desk->placed++};
    const struct net_address root = {.port = desk->port};
    uint32_t parent = shape_parent(&place);
    struct buffer *answer = buffer_create();

    desk->addresses[place.position] = address;
    buffer_put_u32(answer, place.position);
    buffer_put_u32(answer, place.fanout);
    buffer_put_u32(answer, desk->terms.mpi_timeout_s);
    buffer_put_u32(answer, desk->terms.node_timeout_s);
    buffer_put_u32(answer, desk->terms.job);
    buffer_put_u32(answer, desk->terms.step);
    buffer_put_u32(answer, desk->terms.mpi_timeout_is_firm);
    buffer_put_u32(answer, desk->terms.wants_times);
    put_address(answer, parent == SHAPE_ROOT ? &root : &desk->addresses[parent]);
    link_send(link, MESSAGE_PLACE, answer);
    buffer_release(answer);
    return true;
}

void join_desk_clear(struct join_desk *desk)
{
    free(desk->addresses);
    desk->addresses = nullptr;
}
