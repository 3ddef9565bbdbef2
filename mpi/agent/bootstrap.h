/* The protocols that a node's agent offers its ranks: pmgr, and under --mpi=auto PMI and PMIx. */
#ifndef RIGGING_BOOTSTRAP_H
#define RIGGING_BOOTSTRAP_H

#include "mpi/agent/control.h"
#include "mpi/agent/tasks.h"
#include "mpi/impi/embassy.h"
#include "mpi/tree/join.h"
#include "mpi/tree/tree.h"

/* All borrowed. changed is called when bootstrap_is_done may be true. */
struct bootstrap_parts {
    struct event_base *base;
    const struct control_setup *setup;
    const struct join_terms *terms;
    struct tree *tree;
    struct tasks *tasks;
    uint64_t start_us; /* the agent's */
    uint32_t id;       /* the same for the whole step */
    void (*changed)(void *arg);
    void *arg;
    struct embassy *embassy; /* may be nullptr */
};

/* Takes over the socket, from gate.h. Create it before the tree's first message arrives. */
struct bootstrap *bootstrap_create(const struct bootstrap_parts *parts, int pmgr_socket,
                                   struct error *err);
void bootstrap_destroy(struct bootstrap *bootstrap); /* accepts nullptr */

/* A descriptor that must stay open until the ranks are dead, even if the agent is not. */
int bootstrap_keepsake(const struct bootstrap *bootstrap);

/* The node has been announced, on the word of this task. The calls below need that. */
void bootstrap_open(struct bootstrap *bootstrap, const struct control_task *task);

/* A task asks to start. It may, once this is ready; changed is called when it may have become so.
 */
void bootstrap_admit(struct bootstrap *bootstrap, const struct control_task *task);
bool bootstrap_is_ready(const struct bootstrap *bootstrap);

/* Append the task's variables, as control.h has them. pmi_fd may be left alone. */
int bootstrap_start(struct bootstrap *bootstrap, uint32_t local, struct buffer *environment,
                    int *pmi_fd, struct error *err);

void bootstrap_exited(struct bootstrap *bootstrap, uint32_t local, int status);
bool bootstrap_is_done(const struct bootstrap *bootstrap);

#endif
