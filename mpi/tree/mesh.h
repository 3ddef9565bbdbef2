/*
 * Carries a tree over links, and notices when one is lost.
 *
 * Children send heartbeats, which expose a hung agent as well as a dead node. Parents do not: the
 * root agent is frozen along with a suspended batch script, and only its kernel can answer for it.
 */
#ifndef RIGGING_MESH_H
#define RIGGING_MESH_H

#include "mpi/tree/link.h"
#include "mpi/tree/tree.h"

struct mesh_ops {
    void (*failed)(void *arg, const struct failure *failure); /* as in tree_ops */
    void (*ended)(void *arg);                                 /* likewise */
    void (*changed)(void *arg);                               /* a link came or went */
};

struct mesh *mesh_create(struct event_base *base, const struct shape *shape,
                         uint32_t node_timeout_s, const struct mesh_ops *ops, void *arg);
void mesh_destroy(struct mesh *mesh); /* accepts nullptr */

struct tree *mesh_tree(const struct mesh *mesh);

/* Take over a link that was dialled to the parent. */
void mesh_attach(struct mesh *mesh, struct link *parent);

/* Take over a caller, if its MESSAGE_ATTACH names a child that is still due. */
bool mesh_adopt(struct mesh *mesh, struct link *link, struct reader *body);

/* Tell the parent that this subtree is done. It answers by closing the link. */
void mesh_say_goodbye(struct mesh *mesh);

/* Bytes that wait to go to the parent. */
size_t mesh_backlog(const struct mesh *mesh);

bool mesh_has_parent(const struct mesh *mesh);
bool mesh_awaits_children(const struct mesh *mesh); /* some have yet to attach */
bool mesh_is_needed(const struct mesh *mesh);       /* some child still depends on this agent */

#endif
