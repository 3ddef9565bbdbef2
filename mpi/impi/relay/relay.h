/*
 * rigging-relay: one node's host in an IMPI world. It moves packets between its ranks' ducts and
 * the other hosts' sockets, and acknowledges those that arrive. It never waits for any one of them.
 * A rank can write anything to its duct, so all that comes from there is checked too.
 */
#ifndef RIGGING_RELAY_H
#define RIGGING_RELAY_H

#include "common/buffer.h"
#include "mpi/impi/atlas.h"
#include "mpi/impi/dispatch.h"
#include "mpi/impi/duct.h"

enum rank_state {
    RANK_ABSENT,
    RANK_JOINED,
    RANK_FINALIZED,
    RANK_LEFT /* without ever joining */
};

struct spares {
    uint32_t first;
    uint32_t count;
};

struct rank {
    uint32_t local;
    enum rank_state state;
    int memory; /* until it joins */
    int socket;
    struct duct duct;
    enum duct_sleep news; /* the least sleep that it is to be woken from; 0 for none */
    bool has_had_data;

    /* Outward. */
    uint64_t taken;
    uint32_t destination; /* of the last packet, which the next most likely shares */

    /* Inward: see inbox.c. */
    uint64_t published;
    uint32_t *links; /* from each chunk to the next, of the chain or of the spare ones */
    uint32_t oldest; /* in the chain */
    uint32_t newest;
    uint32_t fill;           /* of that one */
    uint32_t jumps;          /* published */
    uint32_t reclaimed;      /* of those */
    struct spares spares[2]; /* warm, and not */
    uint32_t minted;         /* chunks ever used */

    /* By world rank: the weight that has come and is not yet acknowledged. */
    uint32_t *owed;
    struct buffer *creditors; /* those for whom that has reached ackmark, while the rank lags */
};

struct host {
    uint32_t index;
    int socket; /* -1 once it is closed, and for this host */
    bool has_finished;
    int error; /* that a write met, and a read will not */

    /* The packet that is arriving: its bytes so far are in the stash, or in a chunk. */
    struct buffer *stash;
    struct rank *addressee; /* nullptr unless it is in a chunk */
    struct packet packet;
    uint32_t source;
    uint32_t destination;
    bool expects_large;
    uint32_t chunk;
    size_t arrived;
    uint64_t heard_us; /* 0 if more has come since the last check */

    /* What the socket has not yet taken. */
    struct buffer *acks;
    struct buffer *unsent;
    size_t sent;     /* of that */
    size_t boundary; /* where the packet that is partly sent ends; equal to sent if none is */
    size_t acks_sent;
    bool is_blocked;
    bool is_dirty;
    struct host *next_dirty;
};

struct relay {
    const struct atlas *atlas;
    const struct atlas_host *self;
    uint32_t host;
    uint32_t silence_s;
    int epoll;
    int bell;
    struct rank *ranks;
    struct host *hosts;
    struct host *dirty; /* those with something to flush */
    uint32_t finished_ranks;
    uint32_t open_hosts;
    bool has_finished;
    size_t unsent_bytes;
    size_t unsent_limit;
    uint32_t unread_limit; /* chunks of a rank, past which acknowledgements wait */
    uint32_t warm_limit;   /* chunks of a rank that stay in our memory */
};

/* An epoll event's data is one of these above an index. */
enum source {
    SOURCE_HOST,
    SOURCE_RANK,
    SOURCE_CALLER, /* its descriptor */
    SOURCE_DOOR,
    SOURCE_BELL,
    SOURCE_AGENT
};

/* main.c */
void relay_watch(const struct relay *relay, int operation, int fd, uint32_t events,
                 enum source source, uint32_t index);
[[gnu::format(printf, 4, 5)]]
void relay_tell(enum dispatch_kind kind, uint32_t subject, uint32_t exit_code, const char *format,
                ...);
/* Fail the step, and wait to be ended with it. */
[[noreturn, gnu::format(printf, 3, 4)]]
void relay_fail(enum dispatch_kind kind, uint32_t subject, const char *format, ...);

/* gather.c: connect to every other host. */
void gather_hosts(struct relay *relay);

/* ranks.c */
void ranks_prepare(struct relay *relay);
void ranks_accept(struct relay *relay);
void ranks_greet(struct relay *relay, int caller);
void ranks_listen(struct relay *relay, struct rank *rank);
void ranks_exited(struct relay *relay, struct rank *rank, int status);
void ranks_wake(struct relay *relay);
[[noreturn]] void ranks_blame_absence(const struct rank *rank);

/* inbox.c */
void inbox_prepare(struct rank *rank);
uint32_t inbox_take_chunk(const struct relay *relay, struct rank *rank);
/* The payload is copied, or is already in the chunk after room for the header. */
void inbox_put(const struct relay *relay, struct rank *rank, const struct packet *packet,
               const uint8_t *payload);
void inbox_put_chunk(const struct relay *relay, struct rank *rank, const struct packet *packet,
                     uint32_t chunk);
bool inbox_lags(const struct relay *relay, struct rank *rank);

/* flow.c */
void flow_arrived(struct relay *relay, struct rank *rank, uint32_t source, uint32_t payload);
void flow_acknowledged(const struct relay *relay, struct rank *rank, uint32_t destination);
bool flow_catch_up(struct relay *relay, struct rank *rank); /* returns whether it did anything */

/* inward.c */
void inward_read(struct relay *relay, struct host *host);
bool inward_check_stalls(const struct relay *relay); /* returns whether any packet is partly here */
void inward_deliver(struct relay *relay, struct rank *rank, struct packet *packet, uint32_t source,
                    const uint8_t *payload);

/* outward.c */
bool outward_drain(struct relay *relay, struct rank *rank); /* returns whether it did anything */
void outward_acknowledge(struct relay *relay, struct host *host, const struct packet *ack);
void outward_finish(struct relay *relay, struct host *host);
void outward_flush(struct relay *relay, struct host *host);
void outward_flush_dirty(struct relay *relay);
void outward_close(struct relay *relay, struct host *host);

#endif
