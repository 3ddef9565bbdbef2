/*
 * libpmgr_collective: collectives for bootstrapping a parallel job.
 *
 * Call pmgr_init, pmgr_open, any collectives, pmgr_close and pmgr_finalize, from one thread. Every
 * rank makes the same calls with the same root and size; size is the length in bytes of one rank's
 * block. N is the number of ranks.
 *
 * Calls return PMGR_SUCCESS, or PMGR_FAILURE with nothing sent if they come outside open..close, or
 * have a size below 1, a root that is no rank, or NULL for a buffer that this rank needs. A
 * collective that cannot get its data does not return: the process ends.
 */
#ifndef PMGR_COLLECTIVE_CLIENT_H
#define PMGR_COLLECTIVE_CLIENT_H

#include "pmgr_collective_common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pmgr_ops {
    PMGR_SUM = 1,
    PMGR_MAX = 2
} pmgr_op;

/*
 * Read the environment and make stdout unbuffered. id is non-zero, and tells steps apart. Without a
 * launcher this is rank 0 of 1. argc and argv are not used, and any pointer may be NULL.
 */
int pmgr_init(int *argc, char ***argv, int *ranks, int *rank, int *id);

/* Neither waits for other ranks. If the launcher cannot be reached, pmgr_open ends the process. */
int pmgr_open(void);
int pmgr_close(void);

int pmgr_finalize(void);

/* End the whole job with a message of up to 255 bytes. Returns 0, or -1; the caller then exits. */
int pmgr_abort(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

int pmgr_barrier(void);
int pmgr_bcast(void *buffer, int size, int root);

/* The root gets N blocks in rank order. The others do not wait, and need no receive buffer. */
int pmgr_gather(const void *send, int size, void *receive, int root);

/* Rank i gets block i of the root's N. The others need no send buffer. */
int pmgr_scatter(const void *send, int size, void *receive, int root);

/* Every rank gets N blocks in rank order. send may lie inside receive. */
int pmgr_allgather(const void *send, int size, void *receive);

/* Block j of rank i's N becomes block i of rank j's. */
int pmgr_alltoall(const void *send, int size, void *receive);

/* (*strings)[i] is rank i's string, and points into *buffer. The caller frees both. */
int pmgr_allgatherstr(const char *string, char ***strings, char **buffer);

int pmgr_allreduce_int64t(const int64_t *in, int64_t *out, pmgr_op op);
int pmgr_allreducemaxint(const int *in, int *out);

/*
 * Every rank gets all ranks' blocks, which may differ in size or be empty, joined in no promised
 * order. If they exceed the capacity the process exits with status 1; a lone rank gets
 * PMGR_FAILURE.
 */
int pmgr_aggregate(const void *send, int64_t size, void *receive, int64_t capacity,
                   int64_t *written);

/* From LaunchMON's client. The socket is the launcher's or agent's, and -1 if there is none. */
int pmgr_getmyrank(int *rank);
int pmgr_getmysize(int *ranks);
int pmgr_getsockfd(int *fd);

/* Names an address for other ranks to connect to. Ranks here never do, so it has no effect. */
int pmgr_register_hname(const char *address);

#ifdef __cplusplus
}
#endif

#endif
