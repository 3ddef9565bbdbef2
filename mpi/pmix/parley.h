/*
 * What the agent and rigging-pmix say to each other, in stream.h's frames. The host of libpmix is
 * a process apart, started for a program that links libpmix or calls: other jobs pay nothing for
 * it, and neither its threads nor its crashes reach the agent.
 */
#ifndef RIGGING_PMIX_PARLEY_H
#define RIGGING_PMIX_PARLEY_H

#define PARLEY_SERVER_NAME "rigging"

/* The host's descriptors. */
enum {
    PARLEY_FD = 3,
    PARLEY_LISTENER_FD
};

enum parley_type {
    /* To the host, first: the job and step, the fields of world_origin, its directory, its ranks,
     * the firm timeout, the layout's seats as bytes, this node's index among them, whether the
     * ranks wait for it, then each local rank's application. */
    PARLEY_SETUP,
    PARLEY_GONE,   /* another step, which has ended */
    PARLEY_FENCED, /* every node's data */

    PARLEY_LETTER, /* either way: see post.h */

    /* To the agent. */
    PARLEY_READY,     /* variables that lead a rank to the shared store, if they waited */
    PARLEY_JOINED,    /* local rank */
    PARLEY_FINALIZED, /* local rank */
    PARLEY_ABORTED,   /* local rank, code, message */
    PARLEY_FENCE,     /* of the whole step: this node's data */
    PARLEY_TROUBLE,   /* why the host cannot go on */
};

#endif
