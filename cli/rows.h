/* The ranks' rows, on standard output. */
#ifndef RIGGING_ROWS_H
#define RIGGING_ROWS_H

#include "cli/errand.h"

/* In order of step and rank. Returns -1 if some rank gave an error, which goes to stderr. */
int rows_show(json_t *rows, const struct errand *errand);

#endif
