/* The library's state. It runs in a rank, so it never exits, and reports when memory runs out. */
#ifndef RIGGING_IMPI_CLIENT_WORLD_H
#define RIGGING_IMPI_CLIENT_WORLD_H

#include "mpi/impi/atlas.h"
#include "mpi/impi/client/rigging_impi.h"
#include "mpi/impi/duct.h"

#pragma GCC visibility push(hidden)

enum stage {
    STAGE_FREE,
    STAGE_DONE,
    STAGE_SIGNAL,  /* not the user's: a packet with no payload, in its peer's queue */
    STAGE_QUEUED,  /* a send, likewise */
    STAGE_OFFERED, /* its first packet has gone, and awaits a match */
    STAGE_SENDING, /* the rest of a long message */
    STAGE_POSTED,  /* a receive */
    STAGE_RECEIVING
};

enum claim {
    CLAIM_TAKE,
    CLAIM_WITHDRAW, /* the receive is cancelled, and the message goes on to the next */
    CLAIM_LATER     /* see receive_resume; not when the receive is being started */
};

struct impi_request {
    struct impi_request *prev, *next; /* in the list that its stage implies */
    enum stage stage;
    enum packet_type type; /* of its first packet */
    bool is_send;
    bool is_cancelling;
    uint32_t index;
    uint64_t send_id; /* a send's is a serial number above its index */
    uint64_t receive_id;
    uint8_t *bytes;
    size_t size;
    size_t moved;
    int peer;
    int tag;
    int context;
    int result;
    struct impi_status status;

    /* For a receive that something else may satisfy: asked when a message matches. */
    enum claim (*claim)(void *arg);
    void *arg;
    bool is_reserved;          /* a letter is being fetched on its account */
    struct impi_request *heir; /* of such a fetch: the receive that has matched the letter */
};

static inline bool request_is_complete(void *arg)
{
    const struct impi_request *request = arg;

    return request->stage == STAGE_DONE && !request->is_cancelling;
}

/* A first packet that no receive has matched yet. */
struct letter {
    struct letter *prev, *next;     /* of all */
    struct letter *earlier, *later; /* of its sender's */
    struct impi_request *fetch;     /* nullptr unless all of it has been sent for */
    struct packet packet;
    uint8_t payload[];
};

struct peer {
    struct impi_request *queue;   /* first packets and signals, in order */
    struct impi_request *streams; /* which give way to those */
    struct letter *letters;
    uint32_t sent; /* weight */
    bool is_busy;
    bool has_finished;
    struct peer *prev, *next; /* among the busy */
};

struct world {
    const struct atlas *atlas; /* nullptr unless it is joined */
    struct duct duct;
    int socket;
    int bell;
    int rank;
    bool is_broken;
    bool is_leaving;
    struct error trouble;
    struct peer *peers;
    struct peer *busy;
    uint32_t finished_count; /* of peers */
    uint32_t own_in_flight;  /* messages to this rank itself */

    uint64_t written;
    uint64_t taken; /* as last seen */
    uint64_t serial;
    uint64_t read;
    uint64_t published; /* as last seen */
    const uint8_t *cursor;

    struct impi_request *posted;
    struct letter *letters;
    struct letter *held; /* the first that has yet to be offered to the posted receives */
};

extern struct world world;

/* session.c. These set the text, and return the result. */
[[gnu::format(printf, 2, 3)]]
int session_refuse(int result, const char *format, ...);
[[gnu::format(printf, 2, 3)]]
int session_break(int result, const char *format, ...); /* and fail the step */
int session_check(void);
void session_nudge(void); /* the relay, if it sleeps */

/* Make progress until any condition holds, or with may_block false until nothing is left to do. */
int session_await(bool (*holds)(void *arg), void *arg, bool may_block);

/* Sleep until there may be something to do, for at most that long. */
int session_doze(bool (*holds)(void *arg), void *arg, long timeout_us);

/* barrier.c */
int barrier_run(void);

/* pool.c */
struct impi_request *pool_take(void); /* nullptr without memory */
void pool_give(struct impi_request *request);
struct impi_request *pool_find(uint32_t index);
void pool_clear(void);

/* send.c */
bool send_at_once(const void *bytes, size_t length, int destination, int tag, int context);
void send_start(struct impi_request *request);
int send_signal(int peer, enum packet_type type, uint64_t send_id, uint64_t receive_id);
int send_cancel(struct impi_request *request);
int send_take_answer(const struct packet *packet);
void send_abandon(struct peer *peer);
bool send_pump(void); /* returns whether it wrote anything */
bool send_fini(void); /* likewise */

/* receive.c */
bool receive_matches(const struct packet *packet, int source, int tag, int context);
/* Needs no request, if the message is whole and next in the duct, and nothing else is under way. */
bool receive_at_once(void *buffer, size_t size, int source, int tag, int context,
                     struct impi_status *status);
int receive_start(struct impi_request *request);
struct letter *receive_find(int source, int tag, int context);

/*
 * After CLAIM_LATER, messages are only held, though a sender that waits for a posted receive is
 * told to go on. Call this, once claims can be answered, before anything else.
 */
int receive_resume(void);

void receive_cancel(struct impi_request *request);
int receive_take_one(void); /* returns 1 if there was a record */
bool receive_is_hopeless(int source);
struct impi_status receive_status(const struct packet *packet);
void receive_clear(void);

#pragma GCC visibility pop

#endif
