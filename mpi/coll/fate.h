/* Which ways of ending fail the step, and how they are worded. Texts continue "rank 2 on n3 ". */
#ifndef RIGGING_FATE_H
#define RIGGING_FATE_H

#include "mpi/coll/pattern.h"
#include "mpi/tree/tree.h"

/* What is known of one rank. Starts zeroed. */
struct fate {
    bool opened; /* it has said hello at some time */
    bool exited;
    int status;
    bool in_own_tree; /* its collectives go from rank to rank, where we cannot see them */
    struct failure *unproven_abort;
};

void fate_clear(struct fate *fate);

/* The rank has made a call; index counts from its hello. */
void fate_note_call(struct fate *fate, const struct pattern_call *call, uint32_t index);
void fate_note_unproven_abort(struct fate *fate, const struct failure *abort);

struct failure fate_abort(int32_t code, const uint8_t *text, size_t length);

/* Its task has exited; closed says that it has no connection left. True if that fails the step. */
bool fate_judge_exit(const struct fate *fate, bool closed, struct failure *failure);

/* It vanished before CLOSE, perhaps while waiting in a call. True if that fails the step. */
bool fate_judge_open(const struct fate *fate, const struct pattern_call *call, bool mid_request,
                     struct failure *failure);

/* Its task has exited with a PMI or PMIx session open, which this call would have closed. */
struct failure fate_judge_unfinalized(int status, const char *call);

/* Fail the step in a local rank's name. */
void fate_report(struct tree *tree, uint32_t local, const struct failure *failure);

/* "exited with status 0", or "dropped its connection". */
struct fate_label {
    char text[96];
};

struct fate_label fate_describe(const struct fate *fate);

#endif
