/* Host files, and lists of hosts. docs/spawn.md has their forms. */
#ifndef RIGGING_HOSTS_H
#define RIGGING_HOSTS_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* Gets an entry's name, which may be a range such as n[1-4]. */
typedef int hosts_visitor(void *arg, const char *name, uint32_t slots, struct error *err);

/* An error begins "line 3: " if the text is a file's. */
int hosts_parse(const char *text, bool is_file, hosts_visitor *visit, void *arg, struct error *err);

#endif
