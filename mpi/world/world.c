#include "mpi/world/world.h"

#include "common/must.h"
#include "mpi/world/scratch.h"

static void spread_seats(struct world *world)
{
    world->seat_count = tree_shape(world->tree)->nodes;
    tree_publish(world->tree, MESSAGE_LAYOUT, world->seats);
    world->changed(world->arg);
}

static bool add_seat(struct world *world, const void *seat, size_t length)
{
    if (world->seat_count == tree_shape(world->tree)->nodes)
        return false;
    buffer_put(world->seats, seat, length);
    if (++world->seat_count == tree_shape(world->tree)->nodes)
        spread_seats(world);
    return true;
}

static bool on_seat(void *world, int link, struct reader *body)
{
    return link != TREE_PARENT && add_seat(world, body->next, body->left);
}

static bool on_layout(void *arg, int link, struct reader *body)
{
    struct world *world = arg;

    if (link != TREE_PARENT || world->seat_count > 0)
        return false;
    buffer_put(world->seats, body->next, body->left);
    spread_seats(world);
    return true;
}

static bool on_release(void *arg, int link, struct reader *body)
{
    struct world *world = arg;

    tree_send_down(world->tree, MESSAGE_RELEASE, buffer_empty());
    world->is_released = true;
    world->changed(world->arg);
    return link == TREE_PARENT && reader_finished(body);
}

static bool on_seek(void *arg, struct letter *letter)
{
    struct world *world = arg;
    struct roster *roster = tree_roster(world->tree);
    const struct roster_seat *seat = roster_find(roster, letter->to.rank);
    bool has_left = seat && roster_node(roster, seat->node)->via == TREE_SELF &&
                    world->tasks[seat->local].has_exited;
    struct letter answer = letter_answer(letter, has_left ? POST_MISSING : POST_OK, nullptr, 0);

    return post_send(world->post, &answer);
}

void world_take_seat(struct world *world, struct layout_node seat)
{
    const struct roster_node *self = tree_node(world->tree, TREE_SELF);
    struct buffer *body = buffer_create();

    seat.name = self->name;
    seat.ranks = self->ranks;
    seat.rank_count = self->rank_count;
    layout_put_seat(body, &seat);
    if (tree_shape(world->tree)->position == 0)
        add_seat(world, body->data, body->length);
    else
        tree_send(world->tree, TREE_PARENT, MESSAGE_SEAT, body);
    buffer_release(body);
}

const struct layout *world_layout(struct world *world)
{
    const struct shape *shape = tree_shape(world->tree);

    if (world->layout || world->seat_count < shape->nodes)
        return world->layout;
    world->layout =
        layout_decode(reader_of(world->seats->data, world->seats->length), shape->ranks);
    if (!world->layout)
        tree_fail(world->tree, FAILURE_CAUSE, 1,
                  "the nodes' ranks do not add up to the step's %u. Leave the SLURM_ variables as "
                  "srun sets them",
                  shape->ranks);
    return world->layout;
}

const struct layout_node *world_node(const struct world *world)
{
    return &world->layout->nodes[world->layout->node_of[world_rank(world, 0)]];
}

uint32_t world_application(const struct world *world, uint32_t local)
{
    return world_node(world)->first_application + world->tasks[local].application;
}

void world_open(struct world *world)
{
    world->post = post_create(world->tree, world->step);
    post_subscribe(world->post, POST_SEEK, on_seek, world);
    world->name = world_name_of(world->job, world->step);
    world->topology = topology_create(world->base, world->scratch, world->changed, world->arg);
    world->tasks = must_allocate(world->local_count, sizeof(*world->tasks));
    world->seats = buffer_create();
    if (tree_shape(world->tree)->position == 0)
        tree_subscribe(world->tree, MESSAGE_SEAT, on_seat, world);
    tree_subscribe(world->tree, MESSAGE_LAYOUT, on_layout, world);
    tree_subscribe(world->tree, MESSAGE_RELEASE, on_release, world);
}

void world_close(struct world *world)
{
    layout_destroy(world->layout);
    buffer_release(world->seats);
    free(world->tasks);
    topology_destroy(world->topology);
    post_destroy(world->post);
    scratch_remove(world->scratch);
}
