/* PMI on one node, as the agent sees it: a socket for each task to inherit as PMI_FD. */
#ifndef RIGGING_PMI_SOCKETS_H
#define RIGGING_PMI_SOCKETS_H

#include "mpi/world/world.h"

struct pmi_sockets *pmi_sockets_create(struct world *world);
void pmi_sockets_destroy(struct pmi_sockets *sockets);

/* Append the rank's variables. Returns its end of the socket, for the caller to close, or -1. */
int pmi_sockets_open(struct pmi_sockets *sockets, uint32_t local, struct buffer *environment,
                     struct error *err);

void pmi_sockets_resume(struct pmi_sockets *sockets);
void pmi_sockets_exited(struct pmi_sockets *sockets, uint32_t local, int status);

#endif
