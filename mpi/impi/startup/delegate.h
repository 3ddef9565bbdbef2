/* A client's connection to the server, from AUTH to FINI. */
#ifndef RIGGING_IMPI_DELEGATE_H
#define RIGGING_IMPI_DELEGATE_H

#include "common/net.h"
#include "mpi/impi/startup/labels.h"

#include <event2/event.h>

/* Called from the loop. The last two may destroy the delegate, and nothing follows them. */
struct delegate_ops {
    void (*agreed)(void *arg, const struct atlas *atlas);
    /* The server could not be reached, turned us away, or went before the world was whole. */
    void (*stranded)(void *arg, const char *why);
    void (*failed)(void *arg, const char *why);
};

struct delegate_plan {
    struct net_address server;
    struct impi_key key;
    uint32_t silence_s;
    struct labels labels;
};

/* Returns nullptr if it cannot even dial. */
struct delegate *delegate_create(struct event_base *base, const struct delegate_plan *plan,
                                 const struct delegate_ops *ops, void *arg, struct error *err);
void delegate_destroy(struct delegate *delegate); /* accepts nullptr */

/* Has a server of ours given it its place? Has every client come? */
bool delegate_is_seated(const struct delegate *delegate);
bool delegate_is_whole(const struct delegate *delegate);

/* Say whom it waits for, such as "client 1". Accepts nullptr. */
void delegate_describe_wait(const struct delegate *delegate, char *out, size_t size);

/* The last word, either way. */
void delegate_finish(struct delegate *delegate);
void delegate_fail(struct delegate *delegate, const char *why);

#endif
