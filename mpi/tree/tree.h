/*
 * One agent's view of the step's tree: an engine with no socket inside. Features subscribe to
 * their message types and send up or down; each link delivers in order. The tree itself keeps the
 * roster of ranks below this agent, and carries failures up and the order to end the step down.
 */
#ifndef RIGGING_TREE_H
#define RIGGING_TREE_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/reader.h"
#include "mpi/tree/message.h"
#include "mpi/tree/roster.h"
#include "mpi/tree/shape.h"

/* A link is a child's index, from 0, or one of these. */
enum {
    TREE_PARENT = -1,
    TREE_SELF = -2
};

enum failure_kind {
    FAILURE_CAUSE,     /* what went wrong */
    FAILURE_SYMPTOM,   /* may be the effect of a cause that is about to be reported */
    FAILURE_LOST,      /* a cause, and some ranks can no longer be reached through the tree */
    FAILURE_DESERTION, /* no failure, if the whole step ends by itself soon after */
    FAILURE_KINDS
};

struct failure {
    enum failure_kind kind;
    uint8_t exit_code; /* for srun; never 0 */
    struct error why;
};

struct tree_ops {
    /* Carry a message over a link, or drop it if the link is not there. Shares the body. */
    void (*send)(void *arg, int link, enum message_type type, struct buffer *body);
    /* At the root: the first failure of its kind has arrived. */
    void (*failed)(void *arg, const struct failure *failure);
    /* The step is to end, so kill the local ranks or children. Called once. */
    void (*ended)(void *arg);
};

/* Handles one message. Returns false if it was malformed, which fails the step. */
typedef bool tree_handler(void *arg, int link, struct reader *body);

struct tree *tree_create(const struct shape *shape, const struct tree_ops *ops, void *arg);
void tree_destroy(struct tree *tree);

const struct shape *tree_shape(const struct tree *tree);
struct roster *tree_roster(const struct tree *tree);

/* Make this node and its ranks known to every agent above. Call it once, before sending data. */
void tree_announce(struct tree *tree, const char *name, const uint32_t *ranks, uint32_t count);

/* This node as announced, or the node at the far end of a child's link. nullptr if not yet known.
 */
const struct roster_node *tree_node(const struct tree *tree, int link);

/* Messages of a type with no handler pass through: up from a child, down from the parent. */
void tree_subscribe(struct tree *tree, enum message_type type, tree_handler *handler, void *arg);

/* The caller keeps its share of the body, and must not change it afterwards. */
void tree_send(struct tree *tree, int link, enum message_type type, struct buffer *body);
void tree_send_down(struct tree *tree, enum message_type type, struct buffer *body);

/* Send down, and also to each child that attaches later. Replaces the last such of its type. */
void tree_publish(struct tree *tree, enum message_type type, struct buffer *body);

/* Fail the step, with a line that names the rank, the node, the cause and the remedy. */
[[gnu::format(printf, 4, 5)]]
void tree_fail(struct tree *tree, enum failure_kind kind, uint8_t exit_code, const char *format,
               ...);

/* Kill the ranks on this node and below. */
void tree_end(struct tree *tree);
bool tree_is_ending(const struct tree *tree);

/* Input, from whatever carries the links. */
void tree_receive(struct tree *tree, int link, uint32_t type, struct reader *body);
void tree_attached(struct tree *tree, int child);
void tree_lost(struct tree *tree, int link, const char *why);
void tree_parted(struct tree *tree, int child); /* for the subscriber to MESSAGE_GOODBYE */

#endif
