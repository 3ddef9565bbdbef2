/* Every message between agents, with its fields in order. Numbers are u32; text ends in a NUL. */
#ifndef RIGGING_MESSAGE_H
#define RIGGING_MESSAGE_H

enum {
    /* Agents of one step must agree on this. Raise it when any message changes. */
    MESSAGE_PROTOCOL = 7,
    /* The largest collective, with a header for each rank. */
    MESSAGE_LENGTH_MAX = (1 << 30) + (1 << 28),
};

enum message_type {
    /* link.c */
    MESSAGE_CREDENTIAL, /* MUNGE credential */
    MESSAGE_REFUSED,    /* reason */

    /* Finding a place in the tree. */
    MESSAGE_JOIN,    /* nodes, ranks, host, port */
    MESSAGE_PLACE,   /* the fields of join_terms, then the parent's host and port */
    MESSAGE_ATTACH,  /* position */
    MESSAGE_BEAT,    /* up: still alive */
    MESSAGE_GOODBYE, /* up: every rank of this subtree has exited */

    /* tree.c */
    MESSAGE_NODE,    /* up: name, hops so far, count of ranks, their runs */
    MESSAGE_FAILURE, /* up: kind, exit code, text */
    MESSAGE_END,     /* down: kill the ranks */

    /* coll.c */
    MESSAGE_PART,   /* up: kind, root, size, epoch, a rank that called, blocks */
    MESSAGE_RESULT, /* down: the data for all, or blocks */
    MESSAGE_LEFT,   /* up, then down: epoch, text */

    /* alarm.c, coll.c and rollcall.c */
    MESSAGE_STALLED,  /* up: collective's number, text */
    MESSAGE_ROLLCALL, /* down: collective's number */
    MESSAGE_ANSWER,   /* up: a rank of the node, then its missing ranks */

    MESSAGE_TIMES, /* up, from stopwatch.c: a rank of the node, then each phase's microseconds */

    /* muster.c */
    MESSAGE_PRESENT, /* up: one node has no objection */
    MESSAGE_GO,      /* down */

    /* mpi/impi/ */
    MESSAGE_IMPI_HOST,     /* up: a rank of the node, its relay's port, its address */
    MESSAGE_IMPI_WORLD,    /* down: the atlas */
    MESSAGE_IMPI_FINISHED, /* up: one node's ranks have all finished */

    /* mpi/world/ */
    MESSAGE_SEAT,       /* up: a node's entry in the layout */
    MESSAGE_LAYOUT,     /* down: every node's */
    MESSAGE_LETTER,     /* either way: the fields of post.h */
    MESSAGE_ADDRESSEES, /* down: the rank, box and id of each who is to get the next circular */
    MESSAGE_CIRCULAR,   /* down: a letter, but for those three */
    MESSAGE_GONE,       /* down: the number of another step, which has ended */
    MESSAGE_HELLO,      /* between root agents: job, step */
    MESSAGE_RELEASE,    /* down: every task of the step has exited */

    /* mpi/contain/, with the fields of bulletin.h */
    MESSAGE_ORDER,    /* down, and from srig */
    MESSAGE_BULLETIN, /* up: any number of them, each as bytes */

    /* To srig, which may get MESSAGE_REFUSED instead. */
    MESSAGE_ROW,         /* a rank's row */
    MESSAGE_EVENTS,      /* JSON lines */
    MESSAGE_UNCONTAINED, /* the step takes no orders */
    MESSAGE_OVER,        /* nothing more is to come */

    MESSAGE_TYPES
};

#endif
