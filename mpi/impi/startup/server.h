/* IMPI's rendezvous server. Any client's failure ends it, and ours are told why. */
#ifndef RIGGING_IMPI_SERVER_H
#define RIGGING_IMPI_SERVER_H

#include "mpi/impi/terms.h"

#include <event2/event.h>

struct impi_server_terms {
    uint32_t clients;
    struct impi_key key;
    uint32_t timeout_s;     /* until start-up is over; 0 for unlimited */
    uint32_t silence_s;     /* of a client's machine */
    bool ignores_strangers; /* no client types its key, so a wrong one is not a client's */
};

/* Called once, from the loop, with nullptr if every client has finished. It may not destroy it. */
typedef void impi_server_over(void *arg, const struct error *failure);

/* Takes over the listener. */
struct impi_server *impi_server_create(struct event_base *base, int listener,
                                       const struct impi_server_terms *terms,
                                       impi_server_over *over, void *arg);
void impi_server_destroy(struct impi_server *server); /* accepts nullptr */

/* Tell the clients why, and close their connections. */
[[gnu::format(printf, 2, 3)]]
void impi_server_fail(struct impi_server *server, const char *format, ...);

#endif
