/*
 * A transfer on a span, by the native path or the remote one.
 *
 * A receive from any source is posted on both. The native one may write to the buffer; when a
 * remote message matches first, the native one is cancelled, and only if that succeeds is the
 * message taken. So each path keeps its own order, and exactly one message is received.
 */
#include "common/clock.h"
#include "mpi/impi/layer/layer.h"

#include <sched.h>
#include <sys/param.h>

enum {
    NATIVE_SPIN_US = 2, /* a message within the node takes less than a system call */
    DOZE_US = 200       /* between turns for the native MPI, which may have transfers of its own */
};

static struct op *all;
static struct op *spare;
static struct op *detached;

struct op *op_create(const struct transfer *transfer)
{
    struct op *op = spare;

    if (op) {
        spare = op->next;
    } else {
        op = must_allocate(1, sizeof(*op));
        PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 1, layer.self, &op->handle);
        HASH_ADD(hh, all, handle, sizeof(MPI_Request), op);
    }
    op->transfer = *transfer;
    op->is_live = true;
    op->is_persistent = op->is_active = op->owns_type = false;
    op->is_blocking = op->ignores_status = false;
    op->native = MPI_REQUEST_NULL;
    op->next = nullptr;
    transfer->span->users++;
    layer.live_ops++;
    return op;
}

struct op *op_of(MPI_Request request)
{
    struct op *op = nullptr;

    if (layer.live_ops > 0)
        HASH_FIND(hh, all, &request, sizeof(MPI_Request), op); /* NOLINT(clang-analyzer-core.*) */
    return op && op->is_live ? op : nullptr;
}

bool op_is_any_persistent(const struct span *span)
{
    for (const struct op *op = all; op; op = op->hh.next) {
        if (op->is_live && op->is_persistent && op->transfer.span == span)
            return true;
    }
    return false;
}

void op_keep_type(struct op *op)
{
    op->owns_type = !type_is_named(op->transfer.type);
    if (op->owns_type)
        PMPI_Type_dup(op->transfer.type, &op->transfer.type);
}

static void destroy(struct op *op)
{
    if (op->owns_type)
        PMPI_Type_free(&op->transfer.type);
    span_release(op->transfer.span);
    op->is_live = false;
    op->next = spare;
    spare = op;
    layer.live_ops--;
}

void op_describe(MPI_Status *status, const struct span *span, const struct impi_status *from)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = from->source < 0 ? MPI_ANY_SOURCE : span->ranks[from->source];
    status->MPI_TAG = from->source < 0 ? MPI_ANY_TAG : from->tag;
    PMPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)from->length);
    PMPI_Status_set_cancelled(status, from->cancelled);
}

static void decide(struct op *op)
{
    layer.wildcards -= op->is_wildcard;
    op->is_wildcard = false;
}

static void take_native_status(struct op *op, int result)
{
    const struct span *span = op->transfer.span;
    int source = op->status.MPI_SOURCE;
    int length = 0;
    int is_cancelled = 0;

    op->error = result;
    if (op->packed && PMPI_Test_cancelled(&op->status, &is_cancelled) == MPI_SUCCESS &&
        !is_cancelled && PMPI_Get_count(&op->status, MPI_PACKED, &length) == MPI_SUCCESS)
        type_unpack(op->packed,
                    MIN((size_t)length, type_bytes(op->transfer.count, op->transfer.type)),
                    op->transfer.buffer, op->transfer.count, op->transfer.type);
    if (op->transfer.mode == MODE_RECEIVE && source >= 0 && source < span->own->count &&
        !op->transfer.is_collective)
        op->status.MPI_SOURCE = span->of_native[source];
}

static enum claim claim(void *arg)
{
    struct op *op = arg;
    int is_cancelled = 0;

    if (helper_is_caller())
        return CLAIM_LATER;
    decide(op);
    /* The native half has just matched, and taking the lock to withdraw has led here. */
    if (op->native == MPI_REQUEST_NULL)
        return CLAIM_WITHDRAW;
    PMPI_Cancel(&op->native);
    take_native_status(op, PMPI_Wait(&op->native, &op->status));
    PMPI_Test_cancelled(&op->status, &is_cancelled);
    return is_cancelled ? CLAIM_TAKE : CLAIM_WITHDRAW;
}

static int start_native(struct op *op)
{
    const struct transfer *it = &op->transfer;
    MPI_Comm comm = it->is_collective ? it->span->inner : it->span->handle;
    int peer = it->peer < 0        ? it->peer
               : it->is_collective ? span_inner_of(it->span, it->peer)
                                   : it->span->natives[it->peer];

    /* Both halves are packed, or neither. MPICH would also leak a cancelled one's derived type. */
    if (peer == MPI_ANY_SOURCE && it->type != MPI_DATATYPE_NULL && !type_is_plain(it->type)) {
        int length = type_packed_length(type_bytes(it->count, it->type));

        op->packed = must_have(malloc((size_t)length + 1));
        return PMPI_Irecv(op->packed, length, MPI_PACKED, peer, it->tag, comm, &op->native);
    }
    if (it->mode == MODE_RECEIVE)
        return PMPI_Irecv(it->buffer, it->count, it->type, peer, it->tag, comm, &op->native);
    return (it->mode == MODE_SYNCHRONOUS ? PMPI_Issend
            : it->mode == MODE_BUFFERED
                ? PMPI_Ibsend
                : PMPI_Isend)(it->buffer, it->count, it->type, peer, it->tag, comm, &op->native);
}

static void take_remote_status(struct op *op, struct impi_status *from)
{
    const struct transfer *it = &op->transfer;
    size_t room = it->mode == MODE_RECEIVE ? type_bytes(it->count, it->type) : 0;

    if (it->mode != MODE_RECEIVE || from->cancelled) {
        *from = (struct impi_status){.source = -1, .cancelled = from->cancelled};
    } else if (from->length > room) {
        from->length = room;
        op->error = it->is_collective ? MPI_ERR_TRUNCATE : layer_raise(it->span, MPI_ERR_TRUNCATE);
    }
    if (op->packed && from->length > 0)
        type_unpack(op->packed, from->length, it->buffer, it->count, it->type);
    if (!op->ignores_status)
        op_describe(&op->status, it->span, from);
}

/* Called with the helper's lock, which it gives up. */
static void poll_remote(struct op *op)
{
    struct impi_status from;
    int is_over = 0;
    int result = impi_test(&op->remote, &is_over, &from);

    helper_demand(-is_over);
    helper_unlock();
    layer_check(result == IMPI_ERROR_TRUNCATED ? 0 : result);
    /* A wildcard's remote half is cancelled when the native one has the answer. */
    if (is_over && !(from.cancelled && op->transfer.peer == MPI_ANY_SOURCE))
        take_remote_status(op, &from);
}

static void start_remote(struct op *op, void *bytes, size_t length)
{
    const struct transfer *it = &op->transfer;
    int peer = it->peer == MPI_ANY_SOURCE ? IMPI_ANY_SOURCE : it->span->worlds[it->peer];
    int context = it->span->context + it->is_collective;

    helper_lock();
    if (it->mode != MODE_RECEIVE) {
        layer_check((it->mode == MODE_SYNCHRONOUS ? impi_issend : impi_isend)(
            bytes, length, peer, it->tag, context, &op->remote));
    } else {
        struct impi_request *request = op->remote = must_have(pool_take());

        *request = (struct impi_request){.index = request->index,
                                         .bytes = bytes,
                                         .size = length,
                                         .peer = peer,
                                         .tag = it->tag == MPI_ANY_TAG ? IMPI_ANY_TAG : it->tag,
                                         .context = context,
                                         .claim = op->is_wildcard ? claim : nullptr,
                                         .arg = op};
        layer_check(receive_start(request));
    }
    helper_demand(1);
    if (op->is_blocking && request_is_complete(op->remote))
        poll_remote(op);
    else
        helper_unlock();
}

void op_receive_packed(struct op *op, size_t length)
{
    op->is_active = true;
    op->error = MPI_SUCCESS;
    op->packed = op->packed ? op->packed : must_have(malloc(length + 1));
    start_remote(op, op->packed, length);
}

/* The program's request is done at once, and another carries the copy. */
static void start_buffered(struct op *op)
{
    struct op *carrier = op_create(&op->transfer);
    const struct transfer *it = &carrier->transfer;

    carrier->is_active = true;
    carrier->packed = type_pack(it->buffer, it->count, it->type);
    start_remote(carrier, carrier->packed, type_bytes(it->count, it->type));
    op_detach(carrier);
    op_describe(&op->status, it->span, &(struct impi_status){.source = -1});
}

static int check(const struct transfer *it)
{
    bool is_receive = it->mode == MODE_RECEIVE;

    if (it->peer >= it->span->size ||
        (it->peer < 0 && it->peer != MPI_PROC_NULL && !(is_receive && it->peer == MPI_ANY_SOURCE)))
        return MPI_ERR_RANK;
    if (it->tag < 0 && !(is_receive && it->tag == MPI_ANY_TAG))
        return MPI_ERR_TAG;
    if (it->count < 0)
        return MPI_ERR_COUNT;
    return it->type == MPI_DATATYPE_NULL && it->count > 0 ? MPI_ERR_TYPE : MPI_SUCCESS;
}

int op_start(struct op *op)
{
    const struct transfer *it = &op->transfer;

    op->is_active = true;
    op->error = layer_raise(it->span, check(it));
    if (op->error == MPI_SUCCESS && (it->peer < 0 || it->span->natives[it->peer] >= 0))
        op->error = start_native(op);
    if (op->error != MPI_SUCCESS || it->peer == MPI_PROC_NULL ||
        (it->peer >= 0 && it->span->natives[it->peer] >= 0))
        return op->error;
    op->is_wildcard = it->peer == MPI_ANY_SOURCE;
    layer.wildcards += op->is_wildcard;

    size_t length = type_bytes(it->count, it->type);

    if (it->mode == MODE_BUFFERED)
        start_buffered(op);
    else if (length == 0 || type_is_plain(it->type))
        start_remote(op, it->buffer, length);
    else if (it->mode == MODE_RECEIVE)
        op_receive_packed(op, length);
    else
        start_remote(op, op->packed = type_pack(it->buffer, it->count, it->type), length);
    return MPI_SUCCESS;
}

static void withdraw(struct op *op)
{
    helper_lock();
    if (op->remote)
        layer_check(impi_cancel(op->remote));
    helper_unlock();
    decide(op);
}

bool op_poll(struct op *op)
{
    if (op->native != MPI_REQUEST_NULL) {
        int is_done = 0;
        int result = PMPI_Test(&op->native, &is_done, &op->status);

        if (is_done || result != MPI_SUCCESS) {
            op->native = MPI_REQUEST_NULL;
            take_native_status(op, result);
            if (op->is_wildcard)
                withdraw(op);
        }
    }
    if (op->remote) {
        helper_lock();
        poll_remote(op);
    }
    return op->native == MPI_REQUEST_NULL && !op->remote;
}

void op_cancel(struct op *op)
{
    withdraw(op);
    if (op->native != MPI_REQUEST_NULL)
        PMPI_Cancel(&op->native);
}

int op_finish(struct op *op, MPI_Status *status)
{
    int error = op->is_active ? op->error : MPI_SUCCESS;

    if (status != MPI_STATUS_IGNORE && op->is_active) {
        op->status.MPI_ERROR = status->MPI_ERROR;
        *status = op->status;
    } else if (status != MPI_STATUS_IGNORE) {
        op_describe(status, op->transfer.span, &(struct impi_status){.source = -1});
    }
    free(op->packed);
    op->packed = nullptr;
    op->is_active = false;
    if (!op->is_persistent)
        destroy(op);
    return error;
}

/* The oldest are the likeliest to be done, so looking stops at one that is not. */
static void reap(void)
{
    while (detached && op_poll(detached)) {
        struct op *op = detached;

        detached = op->next;
        op_finish(op, MPI_STATUS_IGNORE);
    }
}

void op_detach(struct op *op)
{
    static struct op **end = &detached;

    op->is_persistent = false;
    if (op_poll(op)) {
        op_finish(op, MPI_STATUS_IGNORE);
        return;
    }
    op->next = nullptr;
    *(detached ? end : &detached) = op;
    end = &op->next;
    reap();
}

void op_progress(void)
{
    helper_lock();
    layer_check(session_await(nullptr, nullptr, false));
    helper_unlock();
    reap();
}

void op_pause(struct patience *patience, struct impi_request *only)
{
    uint64_t now_us = clock_now_us();
    int unused = 0;

    patience->since_us = patience->since_us ? patience->since_us : now_us;
    if (!only || now_us - patience->since_us < DUCT_SPIN_US) {
        if (!only)
            op_progress();
        if (only || now_us - patience->since_us >= NATIVE_SPIN_US)
            sched_yield();
        return;
    }
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, layer.world->inner, &unused, MPI_STATUS_IGNORE);
    helper_lock();

    bool has_moved = patience->moved != world.read + world.written;

    patience->moved = world.read + world.written;
    if (has_moved)
        patience->since_us = now_us;
    else
        layer_check(session_doze(request_is_complete, only, DOZE_US));
    helper_unlock();
}

int op_wait(struct op *op, MPI_Status *status)
{
    if (op->native != MPI_REQUEST_NULL && !op->remote && layer.wildcards == 0) {
        take_native_status(op, PMPI_Wait(&op->native, &op->status));
        op->native = MPI_REQUEST_NULL;
    }
    for (struct patience patience = {}; !op_poll(op);)
        op_pause(&patience, op->native == MPI_REQUEST_NULL ? op->remote : nullptr);
    return op_finish(op, status);
}

/* A short message needs no request, if its window is open or it has come already. */
static bool is_done_at_once(const struct transfer *it, MPI_Status *status)
{
    bool is_receive = it->mode == MODE_RECEIVE;

    if ((!is_receive && it->mode != MODE_STANDARD) || check(it) != MPI_SUCCESS || it->peer < 0 ||
        it->count == 0 || it->tag < 0 || it->tag > (int)world.atlas->tag_limit ||
        !type_is_plain(it->type))
        return false;

    size_t length = type_bytes(it->count, it->type);
    int peer = it->span->worlds[it->peer];
    int context = it->span->context;
    struct impi_status from;

    helper_lock();

    bool is_done = !world.is_broken &&
                   (is_receive ? receive_at_once(it->buffer, length, peer, it->tag, context, &from)
                               : send_at_once(it->buffer, length, peer, it->tag, context));

    helper_unlock();
    if (is_done && is_receive)
        op_describe(status, it->span, &from);
    return is_done;
}

int op_run(const struct transfer *transfer, MPI_Status *status)
{
    if (is_done_at_once(transfer, status))
        return MPI_SUCCESS;

    struct op *op = op_create(transfer);

    op->is_blocking = true;
    op->ignores_status = status == MPI_STATUS_IGNORE;
    op_start(op);
    return op_wait(op, status);
}

int op_wait_native(int result, MPI_Request *request, MPI_Status *status)
{
    struct patience patience = {};
    int is_complete = 0;

    while (result == MPI_SUCCESS &&
           (result = PMPI_Test(request, &is_complete, status)) == MPI_SUCCESS && !is_complete)
        op_pause(&patience, nullptr);
    return result;
}

void op_flush(void)
{
    for (struct patience patience = {}; detached;)
        op_pause(&patience, nullptr);
}
