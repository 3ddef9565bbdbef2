/* A connection between two agents: authenticated in both directions, then typed messages. */
#ifndef RIGGING_LINK_H
#define RIGGING_LINK_H

#include "common/buffer.h"
#include "common/net.h"
#include "common/reader.h"
#include "mpi/tree/auth.h"
#include "mpi/tree/message.h"

#include <event2/event.h>

enum {
    LINK_OPEN_TIMEOUT_MS = 20000
};

struct link;

/* Called only from the loop. Any of them may destroy the link, or hand it over. */
struct link_ops {
    void (*opened)(void *arg, struct link *link); /* the peer is authenticated; may be nullptr */
    void (*message)(void *arg, struct link *link, uint32_t type, struct reader *body);
    void (*closed)(void *arg, struct link *link, const char *why); /* must destroy the link */
};

/* auth must outlive the link. A link closes unless it is opened and handed over in time. */
struct link *link_dial(struct event_base *base, const struct auth *auth,
                       const struct net_address *address, const struct link_ops *ops, void *arg);
struct link *link_answer(struct event_base *base, const struct auth *auth, int fd,
                         const struct link_ops *ops, void *arg);

void link_destroy(struct link *link); /* accepts nullptr */

/* Give a link that was just dialled longer to open. */
void link_allow(struct link *link, uint32_t more_ms);

/* Give an open link its lasting owner. */
void link_hand_over(struct link *link, const struct link_ops *ops, void *arg);

/* These need an open link. */
void link_send(struct link *link, enum message_type type, struct buffer *body); /* shares it */
void link_send_empty(struct link *link, enum message_type type);
void link_send_text(struct link *link, enum message_type type, const char *text);
size_t link_backlog(const struct link *link); /* bytes not yet sent */
int link_fd(const struct link *link);

/* Has any byte arrived since the last call? */
bool link_heard(struct link *link);

#endif
