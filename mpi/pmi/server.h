/*
 * The PMI-1 and PMI-2 server for one node's ranks: an engine with no socket inside. Each message
 * shows its own version. A rank's requests are taken one at a time, except that an abort is heard
 * while another thread waits for a fence or a letter.
 *
 * Our libraries add two things. With store=1 in its init line, a client is sent the descriptor of
 * the node's store; and a put with quiet=1 gets no reply.
 */
#ifndef RIGGING_PMI_SERVER_H
#define RIGGING_PMI_SERVER_H

#include "mpi/world/world.h"

#include <event2/buffer.h>

struct pmi_server_ops {
    /* fd is -1, or a descriptor to pass along with the bytes. */
    void (*send)(void *arg, uint32_t local, const char *bytes, size_t length, int fd);
    /* Some of the rank's input has been used. */
    void (*taken)(void *arg, uint32_t local);
};

struct pmi_server *pmi_server_create(struct world *world, const struct pmi_server_ops *ops,
                                     void *arg);
void pmi_server_destroy(struct pmi_server *server);

/* The rank's input has grown. The buffer stays the caller's, and must last. */
void pmi_server_input(struct pmi_server *server, uint32_t local, struct evbuffer *input);

/* The world has changed. */
void pmi_server_resume(struct pmi_server *server);

void pmi_server_exited(struct pmi_server *server, uint32_t local, int status);

#endif
