/* Probes, and the matched ones, which mpi4py's receives are made of. */
#include "mpi/impi/layer/layer.h"

/* A message that has been matched on a span. */
struct match {
    MPI_Message handle; /* a remote one's is that of an empty message to ourselves */
    MPI_Request stand_in;
    struct span *span;
    struct op *remote; /* already receiving it, or nullptr */
    UT_hash_handle hh;
};

static struct match *matches;

static struct match *remember(struct span *span, MPI_Message handle)
{
    struct match *match = must_allocate(1, sizeof(*match));

    *match = (struct match){handle, .span = span};
    span->users++;
    HASH_ADD(hh, matches, handle, sizeof(MPI_Message), match);
    return match;
}

static MPI_Message match_remote(struct span *span, const struct impi_status *found)
{
    struct op *op = op_create(&(struct transfer){MODE_RECEIVE, .type = MPI_BYTE,
                                                 .peer = span->ranks[found->source],
                                                 .tag = found->tag, .span = span});
    MPI_Request stand_in;
    MPI_Message handle;

    op_receive_packed(op, found->length);
    PMPI_Isend(nullptr, 0, MPI_BYTE, 0, 2, layer.self, &stand_in);
    PMPI_Mprobe(0, 2, layer.self, &handle, MPI_STATUS_IGNORE);

    struct match *match = remember(span, handle);

    match->stand_in = stand_in;
    match->remote = op;
    return handle;
}

static bool look_remote(struct span *span, int peer, int tag, MPI_Message *message,
                        MPI_Status *status)
{
    struct impi_status found;
    int is_found = 0;
    int source = peer == MPI_ANY_SOURCE ? IMPI_ANY_SOURCE : span->worlds[peer];

    helper_lock();
    layer_check(impi_iprobe(source, tag == MPI_ANY_TAG ? IMPI_ANY_TAG : tag, span->context,
                            &is_found, &found));
    helper_unlock();
    if (is_found)
        op_describe(status, span, &found);
    if (is_found && message)
        *message = match_remote(span, &found);
    return is_found;
}

/* message is nullptr unless it is to be matched. */
static int look(int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    struct span *span = peer == MPI_PROC_NULL ? nullptr : span_of(comm);

    if (span && (peer >= span->size || (peer < 0 && peer != MPI_ANY_SOURCE)))
        return layer_raise(span, MPI_ERR_RANK);

    int native = span && peer >= 0 ? span->natives[peer] : peer;
    bool is_remote_only = span && peer >= 0 && native < 0;

    if (span && (is_remote_only || peer == MPI_ANY_SOURCE) &&
        look_remote(span, peer, tag, message, status)) {
        *flag = true;
        return MPI_SUCCESS;
    }
    /* A program that polls one path must not stop the other. */
    if (is_remote_only) {
        int result = PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, span->inner, flag, MPI_STATUS_IGNORE);

        *flag = false;
        return result;
    }
    if (layer.wildcards > 0)
        op_progress();

    int result = message ? PMPI_Improbe(native, tag, comm, flag, message, status)
                         : PMPI_Iprobe(native, tag, comm, flag, status);

    if (span && result == MPI_SUCCESS && *flag && status != MPI_STATUS_IGNORE)
        status->MPI_SOURCE = span->of_native[status->MPI_SOURCE];
    if (span && result == MPI_SUCCESS && *flag && message)
        remember(span, *message);
    return result;
}

static int await(int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    struct patience patience = {};
    int result = MPI_SUCCESS;

    if (!span_of(comm) && layer.wildcards == 0)
        return message ? PMPI_Mprobe(peer, tag, comm, message, status)
                       : PMPI_Probe(peer, tag, comm, status);
    for (int flag = 0;
         (result = look(peer, tag, comm, &flag, message, status)) == MPI_SUCCESS && !flag;)
        op_pause(&patience, nullptr);
    return result;
}

OVERRIDE(MPI_Iprobe)(int peer, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    return look(peer, tag, comm, flag, nullptr, status);
}

OVERRIDE(MPI_Improbe)
(int peer, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status)
{
    return look(peer, tag, comm, flag, message, status);
}

OVERRIDE(MPI_Probe)(int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    return await(peer, tag, comm, nullptr, status);
}

OVERRIDE(MPI_Mprobe)(int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    return await(peer, tag, comm, message, status);
}

static struct match *match_of(const MPI_Message *message)
{
    struct match *match = nullptr;

    HASH_FIND(hh, matches, message, sizeof(MPI_Message), match); /* NOLINT(clang-analyzer-core.*) */
    return match;
}

OVERRIDE(MPI_Imrecv)
(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request)
{
    struct match *match = match_of(message);
    int result = MPI_SUCCESS;

    if (!match)
        return PMPI_Imrecv(buffer, count, type, message, request);

    struct op *op = match->remote
                        ? match->remote
                        : op_create(&(struct transfer){MODE_RECEIVE, .span = match->span});

    op->transfer.buffer = buffer;
    op->transfer.count = count;
    op->transfer.type = type;
    op->is_active = true;
    op_keep_type(op);
    if (match->remote) {
        PMPI_Mrecv(nullptr, 0, MPI_BYTE, message, MPI_STATUS_IGNORE);
        PMPI_Wait(&match->stand_in, MPI_STATUS_IGNORE);
    } else {
        result = op->error = PMPI_Imrecv(buffer, count, type, message, &op->native);
    }
    *request = op->handle;
    HASH_DEL(matches, match); /* NOLINT(clang-analyzer-core.NullDereference): it is in there */
    span_release(match->span);
    free(match);
    return result;
}

OVERRIDE(MPI_Mrecv)
(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status)
{
    MPI_Request request;

    if (!match_of(message))
        return PMPI_Mrecv(buffer, count, type, message, status);
    layer_MPI_Imrecv(buffer, count, type, message, &request);
    return request_wait(&request, status);
}

/* MPI 4's forms with large counts take a message and no communicator, and so pass the guard. */
[[gnu::visibility("default")]] int layer_MPI_Mrecv_c(void *buffer, MPI_Count count,
                                                     MPI_Datatype type, MPI_Message *message,
                                                     MPI_Status *status);
[[gnu::visibility("default")]] int layer_MPI_Imrecv_c(void *buffer, MPI_Count count,
                                                      MPI_Datatype type, MPI_Message *message,
                                                      MPI_Request *request);

int layer_MPI_Mrecv_c(void *buffer, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                      MPI_Status *status)
{
#if MPI_VERSION >= 4
    if (!match_of(message))
        return PMPI_Mrecv_c(buffer, count, type, message, status);
#endif
    return layer_MPI_Mrecv(buffer, large_narrow(count), type, message, status);
}

int layer_MPI_Imrecv_c(void *buffer, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                       MPI_Request *request)
{
#if MPI_VERSION >= 4
    if (!match_of(message))
        return PMPI_Imrecv_c(buffer, count, type, message, request);
#endif
    return layer_MPI_Imrecv(buffer, large_narrow(count), type, message, request);
}
