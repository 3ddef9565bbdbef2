/* The arguments in plugstack.conf that srig needs. */
#ifndef RIGGING_SITE_H
#define RIGGING_SITE_H

#include "common/net.h"

#define SITE_QUESTION "srun --rigging-site"

struct site {
    struct net_ports ports;
    char munge_socket[128];
};

/* Asks srun, as only Slurm knows where the file is, and how to read it. */
int site_ask(struct site *site, struct error *err);

#endif
