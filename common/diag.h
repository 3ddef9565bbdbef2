/* What the kernel knows of this node's IPv4 TCP sockets, such as who owns one. */
#ifndef RIGGING_DIAG_H
#define RIGGING_DIAG_H

#include "common/error.h"

#include <netinet/in.h>

#include <linux/inet_diag.h>

/* Returns a descriptor that has been tried on the listener, or -1. */
int diag_open(int listener, struct error *err);

/* Describe the socket that is at one end and connected to the other. */
int diag_look_up(int diag, const struct sockaddr_in *end, const struct sockaddr_in *other,
                 struct inet_diag_msg *found);

#endif
