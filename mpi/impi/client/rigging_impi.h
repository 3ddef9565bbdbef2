/*
 * Messages between the ranks of all the jobs that srun --impi has joined. Link with
 * `pkg-config --libs rigging_impi`. Call it from one thread at a time.
 *
 * As in MPI, a receive takes the first message that matches its source, tag and context, and the
 * messages of one sender match in the order sent. They move only during calls to this library.
 * Bytes travel as they are. A call returns 0, or an impi_result below 0.
 */
#ifndef RIGGING_IMPI_H
#define RIGGING_IMPI_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IMPI_ANY_SOURCE (-1)
#define IMPI_ANY_TAG (-1)

enum impi_result {
    IMPI_SUCCESS = 0,
    IMPI_ERROR_USAGE = -1,     /* a bad argument, or a call out of turn */
    IMPI_ERROR_TRUNCATED = -2, /* the message was longer than the buffer, which has its start */
    IMPI_ERROR_FINISHED = -3,  /* every rank that could take part has finalized or gone */
    IMPI_ERROR_MEMORY = -4,
    IMPI_ERROR_BROKEN = -5 /* there is no world, or no longer */
};

struct impi_status {
    int source;
    int tag;
    size_t length; /* of the whole message */
    int cancelled;
};

struct impi_request;

/* Why the last call that failed did so. */
const char *impi_error(void);

int impi_init(void);

/* Returns once every rank of the world has called it, or has exited without impi_init. */
int impi_finalize(void);

/* These return their answer, or an error. Ranks are numbered by client, and within it by node. */
int impi_rank(void);
int impi_size(void);
int impi_clients(void);
int impi_client_of(int rank);
int impi_host_of(int rank);
int impi_tag_limit(void);

/* Tags run from 0 to the limit. Context 0 is MPI_COMM_WORLD's, and 1 its collectives'. A status may
 * be NULL. */
int impi_send(const void *bytes, size_t length, int destination, int tag, int context);
int impi_ssend(const void *bytes, size_t length, int destination, int tag, int context);
int impi_recv(void *buffer, size_t size, int source, int tag, int context,
              struct impi_status *status);

/* The bytes are the library's until impi_wait or impi_test has ended the request. */
int impi_isend(const void *bytes, size_t length, int destination, int tag, int context,
               struct impi_request **request);
int impi_issend(const void *bytes, size_t length, int destination, int tag, int context,
                struct impi_request **request);
int impi_irecv(void *buffer, size_t size, int source, int tag, int context,
               struct impi_request **request);

/* Once it is done, these free the request and set it to NULL, which counts as done. */
int impi_wait(struct impi_request **request, struct impi_status *status);
int impi_test(struct impi_request **request, int *is_done, struct impi_status *status);

/* The request must still be ended, and its status then says whether this came in time. */
int impi_cancel(struct impi_request *request);

int impi_probe(int source, int tag, int context, struct impi_status *status);
int impi_iprobe(int source, int tag, int context, int *is_found, struct impi_status *status);

#ifdef __cplusplus
}
#endif

#endif
