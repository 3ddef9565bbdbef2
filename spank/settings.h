/* The site's arguments in plugstack.conf. */
#ifndef RIGGING_SETTINGS_H
#define RIGGING_SETTINGS_H

#include "common/limits.h"
#include "mpi/agent/control.h"

struct settings {
    struct control_site agent;
    struct limits_policy contain;
    bool checks_fabric; /* in the prolog */
    uint32_t fabric_timeout_ms;
};

/* The defaults, changed by the line. After a bad argument, the good ones have still been read. */
int settings_read(int argc, char *argv[], struct settings *site, struct error *err);

#endif
