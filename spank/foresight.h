/*
 * What a task's program will want, judged by the libraries that it links. Some things help only if
 * they are there before it starts. A program that is missed here gets them later, or does without.
 */
#ifndef RIGGING_FORESIGHT_H
#define RIGGING_FORESIGHT_H

#include "mpi/agent/control.h"

/* Call it in the task, as the user. */
struct control_foresight foresight_look(int argc, char *const argv[], char *const environment[],
                                        const char *path);

#endif
