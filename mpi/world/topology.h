/*
 * The node's topology, found once by rigging-topology and shared as a file. Every rank's variables
 * name the file, and hwloc ignores them for as long as it does not exist. It is made only for a
 * program that is known to read its format: an older hwloc would fail on it.
 */
#ifndef RIGGING_TOPOLOGY_H
#define RIGGING_TOPOLOGY_H

#include "common/buffer.h"

#include <event2/event.h>
#include <sys/types.h>

/* settled is called when the file is there, or is not to be had. */
struct topology *topology_create(struct event_base *base, const char *scratch,
                                 void (*settled)(void *arg), void *arg);
void topology_destroy(struct topology *topology);

void topology_put_environment(const struct topology *topology, struct buffer *environment);

void topology_want(struct topology *topology);

/* Want it if the task, or a descendant, has our hwloc loaded. Returns whether it is wanted. */
bool topology_offer(struct topology *topology, pid_t task);

bool topology_is_awaited(const struct topology *topology);

/* nullptr unless the file is there. */
const char *topology_path(const struct topology *topology);

#endif
