/*
 * The pmgr server for one node's ranks: an engine with no socket inside. It turns each rank's bytes
 * into collectives, and judges what a rank's abort, exit or silence means for the step.
 *
 * A rank's requests are taken one at a time; those that run ahead wait in its client's input.
 */
#ifndef RIGGING_PMGR_SERVER_H
#define RIGGING_PMGR_SERVER_H

#include "mpi/coll/coll.h"

#include <event2/buffer.h>
#include <sys/queue.h>

/* One connection, from hello to CLOSE. A transport embeds it and fills in the first five fields. */
struct client {
    const struct client_ops *ops;
    struct evbuffer *input;
    bool uses_mailbox;
    bool ended;    /* no more input will come */
    bool will_end; /* the sender has closed it, but input may still be on its way */

    bool entered; /* its current request is in a collective */
    struct member *member;
    STAILQ_ENTRY(client) entry;
};

struct client_ops {
    /* It is now its rank's current client. May be nullptr. */
    void (*start)(struct client *client, uint32_t local);
    /* Add to input whatever has already arrived. */
    void (*poll)(struct client *client);
    /* Input was taken, and the next request needs this many bytes. */
    void (*expect)(struct client *client, size_t length);
    void (*reply)(struct client *client, enum pattern_kind kind, struct buffer *result,
                  struct span span);
    /* finished says that it has closed or ended, and is not merely being abandoned. */
    void (*destroy)(struct client *client, bool finished);
};

/* changed is called when server_is_done may have become true. */
struct server *server_create(struct event_base *base, struct tree *tree, struct coll *coll,
                             uint32_t local_count, void (*changed)(void *arg), void *arg);
void server_destroy(struct server *server); /* accepts nullptr */

/* The calls below need the node to have been announced to the tree, and may destroy clients. */

/* Find the local index of a rank that a connection claims. If it has none, fail the step. */
bool server_claim(struct server *server, int32_t rank, uint32_t *local);

/* Take over a client that has said hello. */
void server_open(struct server *server, uint32_t local, struct client *client);

/* The client's input has grown or ended. */
void server_input(struct client *client);

/* An abort record. One from an unproven sender counts only if the rank goes on to fail. */
void server_abort(struct server *server, uint32_t local, int32_t code, const uint8_t *text,
                  size_t length, bool proven);

/* The rank's task has exited, with this wait status. */
void server_exited(struct server *server, uint32_t local, int status);

/* While a closed connection has yet to be read, no exit is judged: it may hold the last words. */
void server_hold(struct server *server);
void server_release(struct server *server);

/* Has every task exited, and everything that it sent been used? */
bool server_is_done(const struct server *server);

#endif
