/*
 * The memory that a node's agent shares with ranks that use our library: one anonymous file, with
 * a board, a mailbox for each local rank, and after those the result of the last collective.
 *
 * A rank appends its requests, in the wire format, to its mailbox and counts the board down; the
 * one that reaches zero rings the agent's bell. The agent keeps the count so that, as a rule, only
 * the first and the last rank of a collective ring. It writes the result once, empties the
 * mailboxes that it answers, and wakes their ranks with one futex call.
 *
 * A request that does not fit goes over the rank's socket, as do all after it until the next reply.
 * The agent reads a mailbox before it looks at the socket's bytes, which keeps them in order.
 */
#ifndef RIGGING_PMGR_MAILBOX_H
#define RIGGING_PMGR_MAILBOX_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Holds "PORT:NAME": MPIRUN_PORT, and the abstract Unix socket that stands in for it. */
#define MAILBOX_VARIABLE "RIGGING_PMGR_SOCKET"

enum {
    MAILBOX_SIZE = 4096,
    MAILBOX_CAPACITY = MAILBOX_SIZE - 4 * sizeof(uint32_t)
};

struct mailbox {
    _Atomic uint32_t written; /* bytes, by the rank */
    _Atomic uint32_t replies; /* counted by the agent */
    uint32_t reply_start;     /* within the result */
    uint32_t reply_length;
    uint8_t bytes[MAILBOX_CAPACITY];
};

struct mailbox_board {
    _Atomic int32_t countdown;
    _Atomic uint32_t wakeups; /* the futex */
    alignas(MAILBOX_SIZE) struct mailbox boxes[];
};

/* The agent's answer to a hello. It carries the file and the bell, an eventfd. */
struct mailbox_welcome {
    uint32_t local;
    uint32_t local_count;
};

/* The length of the mapped part, which is where the result starts. */
static inline size_t mailbox_board_length(uint32_t local_count)
{
    return sizeof(struct mailbox_board) + local_count * sizeof(struct mailbox);
}

/* A reply for one rank wakes few of the others. */
static inline uint32_t mailbox_futex_bit(uint32_t local)
{
    return 1U << (local % 32);
}

#endif
