/* Asking another program. */
#ifndef RIGGING_COMMAND_H
#define RIGGING_COMMAND_H

#include "common/error.h"

/* Run a fixed line of the shell, and keep the start of its output, trimmed. Returns 0 or -1. */
int command_run(const char *line, struct error *output);

#endif
