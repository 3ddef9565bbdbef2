/*
 * The model's machines. The agents' code is linked as it ships, and what lies beneath it is
 * replaced: libevent's loop by loop.c, and sockets and MUNGE by network.c. So time is the model's
 * own, and passes at an assumed pace; CPU time and everything else are measured.
 */
#ifndef RIGGING_SCALE_HOST_H
#define RIGGING_SCALE_HOST_H

#include "common/buffer.h"

#include <event2/event.h>

/* On the slow side of real hardware. */
enum {
    PACE_MUNGE_US = 1000,
    PACE_MESSAGE_US = 10, /* to send one, or to take one */
    PACE_BYTES_PER_US = 1000,
    PACE_LATENCY_US = 50,
};

/* One agent's, over one phase. Heartbeats are left out. */
struct tally {
    uint64_t messages; /* sent and received on TCP */
    uint64_t bytes;
    uint64_t heap;      /* the peak */
    uint64_t allocated; /* whether or not it was freed again */
    uint64_t sockets;   /* the peak of TCP connections */
    uint64_t munge_calls;
    uint64_t cpu_us;
    uint64_t depth;
};

struct host {
    uint64_t now_us; /* ahead of the loop's time while it is busy */
    int64_t heap;
    uint64_t sockets;
    struct tally tally;
    uint64_t last_message_us;
    bool skips_pool; /* an aggregate's result is counted, but comes empty */
};

/* A host is its own event base. */
static inline struct event_base *host_base(struct host *host)
{
    return (struct event_base *)host;
}

/* meter.c. Whatever is allocated or freed is put down to the current host, which may be nullptr. */
struct host *meter_current(void);
struct host *meter_switch(struct host *host); /* returns the last */
void meter_hold(struct host *host, int64_t bytes);

/* loop.c */
void loop_schedule(struct event *event, uint64_t time_us); /* unless it is due earlier */
void loop_run_until(uint64_t time_us);

/* network.c */
uint16_t network_port(int listener);
void network_watch(int fd, struct event *watch);

/* One end of a local socket, on which network_tell speaks as a process outside the agent. */
int network_open_local(void);
void network_tell(int fd, struct buffer *body);

#endif
