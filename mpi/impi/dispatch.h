/* What a node's agent and its relay say to each other, over a SOCK_SEQPACKET pair. */
#ifndef RIGGING_IMPI_DISPATCH_H
#define RIGGING_IMPI_DISPATCH_H

#include "common/error.h"

#include <stdint.h>

/* The relay's first descriptors. */
enum {
    DISPATCH_FD_AGENT = 3,
    DISPATCH_FD_HOSTS, /* listeners */
    DISPATCH_FD_RANKS,
    DISPATCH_FD_ATLAS
};

enum dispatch_kind {
    /* To the relay. */
    DISPATCH_START,  /* subject: its host; number: the seconds that another may be silent */
    DISPATCH_BOOTS,  /* subject: a local rank, whose MPI is starting */
    DISPATCH_EXITED, /* subject: a local rank; number: its wait status */

    /* From it. */
    DISPATCH_READY,    /* every host is connected */
    DISPATCH_FINISHED, /* FINI is on its way to them all */
    DISPATCH_DONE,
    DISPATCH_CAUSE,  /* subject: a local rank or DISPATCH_NODE; number: an exit code */
    DISPATCH_SYMPTOM /* likewise */
};

#define DISPATCH_NODE UINT32_MAX

struct dispatch {
    enum dispatch_kind kind;
    uint32_t subject;
    uint32_t number;
};

/* A failure's text follows the name of its subject. */
struct dispatch_news {
    struct dispatch head;
    struct error why;
};

#endif
