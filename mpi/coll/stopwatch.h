/* Where a step's start-up time went. Each node times its own phases, for the scoreboard. */
#ifndef RIGGING_STOPWATCH_H
#define RIGGING_STOPWATCH_H

#include "mpi/tree/tree.h"

/* Each phase ends when the node's last rank has got this far. */
enum stopwatch_phase {
    STOPWATCH_JOINED,    /* the agent is in the tree */
    STOPWATCH_LAUNCHED,  /* Slurm has started the task */
    STOPWATCH_CALLED,    /* the program has called PMI's or PMIx's init */
    STOPWATCH_PREPARED,  /* it has entered its first exchange */
    STOPWATCH_EXCHANGED, /* which is over; this sends the times */
    STOPWATCH_PHASES
};

struct stopwatch {
    struct tree *tree; /* nullptr if the times are not wanted, or have been sent */
    uint64_t start_us;
    uint64_t marks_us[STOPWATCH_PHASES];
};

/* These accept nullptr. Sending needs the node to have been announced. */
void stopwatch_mark(struct stopwatch *stopwatch, enum stopwatch_phase phase);
void stopwatch_send(struct stopwatch *stopwatch);

#endif
