#ifndef RIGGING_VERIFY_H
#define RIGGING_VERIFY_H

#include "fabric/model/fabric.h"
#include "fabric/plan/cabling.h"

#include <jansson.h>

/*
 * How the fabric differs from the plan: an array of objects with "problem", "line", "planned" and
 * "found". Sets how many of its links are as planned.
 */
json_t *verify(const struct fabric *fabric, const struct cabling_link *plan, size_t count,
               size_t *right);

#endif
