#include "mpi/agent/hub.h"

static void on_gone(void *arg, uint32_t step)
{
    struct hub *hub = arg;
    struct buffer *body = buffer_create();

    venue_review(hub->venue);
    buffer_put_u32(body, step);
    if (switchboard_is_gone(hub->switchboard, step))
        tree_send_down(hub->tree, MESSAGE_GONE, body);
    buffer_release(body);
}

void hub_open(struct hub *hub, struct tree *tree, const struct doorbell_place *place,
              struct family_parts parts, const struct family_ops *ops, void *arg)
{
    hub->tree = tree;
    hub->post = parts.post = post_create(tree, place->step);
    hub->switchboard = parts.switchboard =
        switchboard_create(parts.base, parts.setup->job, place, hub->post);
    switchboard_on_gone(hub->switchboard, on_gone, hub);
    hub->registry = registry_create(parts.base, hub->post, hub->switchboard, place->step);
    hub->venue = venue_create(parts.base, hub->post, hub->switchboard, place->step);
    hub->family = family_create(&parts, ops, arg);
}

void hub_close(struct hub *hub)
{
    if (!hub->post)
        return;
    family_destroy(hub->family);
    venue_destroy(hub->venue);
    registry_destroy(hub->registry);
    switchboard_destroy(hub->switchboard);
    post_destroy(hub->post);
}
