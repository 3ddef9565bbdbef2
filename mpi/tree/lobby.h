/* Where other agents call. Holds each caller until it is authenticated and says what it wants. */
#ifndef RIGGING_LOBBY_H
#define RIGGING_LOBBY_H

#include "mpi/tree/link.h"

/* A caller's message. Returns true if it has taken the link over, with link_hand_over. */
typedef bool lobby_handler(void *arg, struct link *link, uint32_t type, struct reader *body);

/* Takes over the listening socket. */
struct lobby *lobby_create(struct event_base *base, const struct auth *auth, int listener,
                           lobby_handler *handler, void *arg);

/* Stop listening. Callers already here are still heard. */
void lobby_close(struct lobby *lobby);

void lobby_destroy(struct lobby *lobby); /* accepts nullptr */

#endif
