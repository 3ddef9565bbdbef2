/*
 * Sends and receives. Within a client they go straight to the native call, unless a wildcard is
 * pending: only this thread can give that a remote message, so it must not block out of our sight.
 */
#include "mpi/impi/layer/layer.h"

/* The peer's native rank if the native call will do, and otherwise this. */
enum {
    NOT_NATIVE = -12345
};

static inline int native_peer(const struct span *span, int peer)
{
    if (!span || peer == MPI_PROC_NULL)
        return peer;
    return peer >= 0 && peer < span->size && span->natives[peer] >= 0 ? span->natives[peer]
                                                                      : NOT_NATIVE;
}

/* The commonest case of that, for a caller that then needs no stack frame. */
static inline int shortcut(MPI_Comm comm, int peer)
{
    return comm == MPI_COMM_WORLD && layer.wildcards == 0 ? native_peer(layer.world, peer)
                                                          : NOT_NATIVE;
}

/* From the calling function's own arguments. */
#define TRANSFER(mode)                                                                             \
    (&(struct transfer){mode, (void *)buffer, count, type, peer, tag, span, false})

static int begin(struct op *op, MPI_Request *request)
{
    if (op->transfer.mode == MODE_RECEIVE &&
        native_peer(op->transfer.span, op->transfer.peer) == NOT_NATIVE)
        op_keep_type(op);

    int result = op_start(op);

    *request = result == MPI_SUCCESS ? op->handle : MPI_REQUEST_NULL;
    return result == MPI_SUCCESS ? result : op_finish(op, MPI_STATUS_IGNORE);
}

static int prepare(struct op *op, MPI_Request *request)
{
    op_keep_type(op);
    op->is_persistent = true;
    *request = op->handle;
    return MPI_SUCCESS;
}

#define SEND_PARAMETERS                                                                            \
    const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

#define SEND_FAMILY(blocking, immediate, persistent, mode)                                         \
    [[gnu::noinline]] static int any_##blocking(SEND_PARAMETERS)                                   \
    {                                                                                              \
        struct span *span = span_of(comm);                                                         \
        int native = native_peer(span, peer);                                                      \
        MPI_Request request;                                                                       \
        if (native == NOT_NATIVE)                                                                  \
            return op_run(TRANSFER(mode), MPI_STATUS_IGNORE);                                      \
        if (layer.wildcards == 0)                                                                  \
            return P##blocking(buffer, count, type, native, tag, comm);                            \
        return op_wait_native(P##immediate(buffer, count, type, native, tag, comm, &request),      \
                              &request, MPI_STATUS_IGNORE);                                        \
    }                                                                                              \
    OVERRIDE(blocking)(SEND_PARAMETERS)                                                            \
    {                                                                                              \
        int native = shortcut(comm, peer);                                                         \
        return native >= 0 ? P##blocking(buffer, count, type, native, tag, comm)                   \
                           : any_##blocking(buffer, count, type, peer, tag, comm);                 \
    }                                                                                              \
    OVERRIDE(immediate)(SEND_PARAMETERS, MPI_Request * request)                                    \
    {                                                                                              \
        struct span *span = span_of(comm);                                                         \
        int native = native_peer(span, peer);                                                      \
        return native == NOT_NATIVE                                                                \
                   ? begin(op_create(TRANSFER(mode)), request)                                     \
                   : P##immediate(buffer, count, type, native, tag, comm, request);                \
    }                                                                                              \
    OVERRIDE(persistent)(SEND_PARAMETERS, MPI_Request * request)                                   \
    {                                                                                              \
        struct span *span = span_of(comm);                                                         \
        int native = native_peer(span, peer);                                                      \
        return native == NOT_NATIVE                                                                \
                   ? prepare(op_create(TRANSFER(mode)), request)                                   \
                   : P##persistent(buffer, count, type, native, tag, comm, request);               \
    }

SEND_FAMILY(MPI_Send, MPI_Isend, MPI_Send_init, MODE_STANDARD)
SEND_FAMILY(MPI_Rsend, MPI_Irsend, MPI_Rsend_init, MODE_STANDARD)
SEND_FAMILY(MPI_Ssend, MPI_Issend, MPI_Ssend_init, MODE_SYNCHRONOUS)
SEND_FAMILY(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init, MODE_BUFFERED)

[[gnu::noinline]]
static int receive(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                   MPI_Status *status)
{
    struct span *span = span_of(comm);
    int native = native_peer(span, peer);
    MPI_Request request;

    if (native == NOT_NATIVE)
        return op_run(TRANSFER(MODE_RECEIVE), status);

    int result = layer.wildcards == 0 || native == MPI_PROC_NULL
                     ? PMPI_Recv(buffer, count, type, native, tag, comm, status)
                     : op_wait_native(PMPI_Irecv(buffer, count, type, native, tag, comm, &request),
                                      &request, status);

    if (span && status != MPI_STATUS_IGNORE)
        status->MPI_SOURCE = peer;
    return result;
}

OVERRIDE(MPI_Recv)
(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    int native = shortcut(comm, peer);

    return native >= 0 && (native == peer || status == MPI_STATUS_IGNORE)
               ? PMPI_Recv(buffer, count, type, native, tag, comm, status)
               : receive(buffer, count, type, peer, tag, comm, status);
}

/* Even within the client, a status may need its source put right. */
OVERRIDE(MPI_Irecv)
(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
    struct span *span = span_of(comm);

    return native_peer(span, peer) == peer
               ? PMPI_Irecv(buffer, count, type, peer, tag, comm, request)
               : begin(op_create(TRANSFER(MODE_RECEIVE)), request);
}

OVERRIDE(MPI_Recv_init)
(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
    struct span *span = span_of(comm);

    return native_peer(span, peer) == peer
               ? PMPI_Recv_init(buffer, count, type, peer, tag, comm, request)
               : prepare(op_create(TRANSFER(MODE_RECEIVE)), request);
}

OVERRIDE(MPI_Sendrecv)
(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, int in_count,
 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status)
{
    const struct span *span = span_of(comm);
    int natives[] = {native_peer(span, to), native_peer(span, from)};
    MPI_Request request = MPI_REQUEST_NULL;
    int result = MPI_SUCCESS;

    if (natives[0] != NOT_NATIVE && natives[1] != NOT_NATIVE && layer.wildcards == 0) {
        result = PMPI_Sendrecv(out, out_count, out_type, natives[0], out_tag, in, in_count, in_type,
                               natives[1], in_tag, comm, status);
        if (span && status != MPI_STATUS_IGNORE)
            status->MPI_SOURCE = from;
        return result;
    }
    result = layer_MPI_Isend(out, out_count, out_type, to, out_tag, comm, &request);
    if (result == MPI_SUCCESS)
        result = layer_MPI_Recv(in, in_count, in_type, from, in_tag, comm, status);

    int sent = request_wait(&request, MPI_STATUS_IGNORE);

    return result == MPI_SUCCESS ? sent : result;
}

OVERRIDE(MPI_Sendrecv_replace)
(void *buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
 MPI_Comm comm, MPI_Status *status)
{
    if (!span_of(comm) && layer.wildcards == 0)
        return PMPI_Sendrecv_replace(buffer, count, type, to, out_tag, from, in_tag, comm, status);

    void *packed = type_pack(buffer, count, type);
    int result = layer_MPI_Sendrecv(packed, (int)type_bytes(count, type), MPI_PACKED, to, out_tag,
                                    buffer, count, type, from, in_tag, comm, status);

    free(packed);
    return result;
}
