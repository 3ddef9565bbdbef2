/* pmgr on one node, as the agent sees it. */
#ifndef RIGGING_PMGR_SERVICE_H
#define RIGGING_PMGR_SERVICE_H

#include "mpi/coll/coll.h"

/* Takes over the socket, from gate.h. changed is called when service_is_done may be true. */
struct service *service_create(struct event_base *base, struct tree *tree, struct coll *coll,
                               int tcp_socket, uint32_t local_count, void (*changed)(void *arg),
                               void *arg, struct error *err);
void service_destroy(struct service *service); /* accepts nullptr */

/* A descriptor that must stay open until the ranks are dead, even if the agent is not. */
int service_keepsake(const struct service *service);

/* Start to accept ranks. This and the calls below need tree_announce to have been called. */
void service_open(struct service *service);

/* Append a rank's variables, in the form of control.h. id is the same for the whole step. */
void service_put_environment(const struct service *service, uint32_t local, uint32_t id,
                             struct buffer *environment);

void service_exited(struct service *service, uint32_t local, int status);
bool service_is_done(const struct service *service);

#endif
