/* At the root: prints a table once every node's stopwatch has sent its times. */
#ifndef RIGGING_SCOREBOARD_H
#define RIGGING_SCOREBOARD_H

#include "mpi/tree/tree.h"

struct scoreboard *scoreboard_create(struct tree *tree, void (*print)(const char *line));
void scoreboard_destroy(struct scoreboard *board); /* accepts nullptr */

#endif
