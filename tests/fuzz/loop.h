/* An event loop and sockets that never wait. */
#ifndef RIGGING_FUZZ_LOOP_H
#define RIGGING_FUZZ_LOOP_H

#include "common/reader.h"

#include <event2/event.h>

struct event_base *loop_base(void);

/* Run what is due, and some of what that leads to. */
void loop_turn(void);

/* Fire the next timer now. */
void loop_hasten(void);

/* Returns one end of a new connection, and stores the other. */
int loop_pair(int *far);

/* Send the bytes, or hang up if there are none. Then turn the loop, and drop any answer. */
void loop_send(int *fd, struct reader bytes);

/* Accepts -1, which it leaves there. */
void loop_hang_up(int *fd);

#endif
