/*
 * Containment's two kinds of message. Orders travel from srig through the root agent and down the
 * tree to every warden, and bulletins come back up. The agents between only pass them on.
 *
 * Events and a rank's row (its state and accounts) are already JSON when they leave the warden, so
 * the nodes share the work of writing them.
 */
#ifndef RIGGING_BULLETIN_H
#define RIGGING_BULLETIN_H

#include "common/buffer.h"
#include "common/reader.h"

enum bulletin_kind {
    /* text: JSON lines; number: how many. */
    BULLETIN_ROUTINE,   /* starts and exits, sent only while somebody follows them */
    BULLETIN_NOTABLE,   /* other events of one process */
    BULLETIN_MILESTONE, /* events of a whole rank, which are never dropped */

    /* text: the cause; number: the exit code. From the least telling to the most. */
    BULLETIN_FAILED,  /* the rank's task ended badly */
    BULLETIN_KILLED,  /* the rank was made to fail, as by a limit */
    BULLETIN_TROUBLE, /* the rank cannot be contained, so the step ends whatever on-fail says */

    BULLETIN_PARDONED, /* the rank was killed with exit code 0 */
    BULLETIN_DROPPED,  /* number: events that were lost */
    BULLETIN_NOTICE,   /* text: a line for the user */
    BULLETIN_READY,    /* number: all the node's ranks, which now take orders */
    BULLETIN_REPLY,    /* number: an order's id; text: the rank's row */
    BULLETIN_FINAL,    /* number: the exit code; text: the row of a rank whose tree is empty */

    /* For the node's own agent. */
    BULLETIN_EXITED, /* rank: the index on the node; number: the task's wait status */
    BULLETIN_DONE,

    BULLETIN_KINDS
};

struct bulletin {
    enum bulletin_kind kind;
    uint32_t rank;
    uint32_t number;
    uint64_t time_us; /* of a failure, since 1970 */
    const char *text; /* nullptr is sent as "" */
};

enum order_verb {
    ORDER_PS,
    ORDER_STAT,
    ORDER_SUSPEND,
    ORDER_RESUME,
    ORDER_KILL,   /* number: the exit code */
    ORDER_SIGNAL, /* number: the signal */
    ORDER_LIMIT,  /* number: 1 if limits may only be lowered */
    ORDER_WAIT,   /* the root agent answers this itself */

    /* These get no rows. */
    ORDER_FOLLOW, /* number: 1 to have routine events sent, 0 to stop them */
    ORDER_END,    /* from the node's agent: kill every rank, and blame none */

    ORDER_VERBS
};

enum {
    ORDER_RANKS_TEXT_MAX = 64 * 1024
};

struct order {
    enum order_verb verb;
    uint32_t id; /* from srig, the job's */
    uint32_t number;
    const char *ranks;  /* as "0,4-7"; "" or nullptr for all */
    const char *limits; /* those to change */
};

/* The caller releases the buffer. Decoded texts are borrowed from the message. */
struct buffer *bulletin_encode(const struct bulletin *bulletin);
bool bulletin_decode(struct reader *body, struct bulletin *bulletin);
struct buffer *order_encode(const struct order *order);
bool order_decode(struct reader *body, struct order *order);

/* Should it be dropped, when this many bytes already wait to be sent? */
bool bulletin_is_excess(const struct bulletin *bulletin, size_t backlog);

/* The bulletin itself, or a count in its place if it is to be dropped. */
struct bulletin bulletin_fit(const struct bulletin *bulletin, size_t backlog);

/* An event's time, as 2027-01-04T06:01:11.123456Z. */
struct bulletin_time {
    char text[40];
};

struct bulletin_time bulletin_format_time(uint64_t time_us);

#endif
