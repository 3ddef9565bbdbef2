/*
 * The wait and test families, on any mix of our requests and native ones. To the native MPI, ours
 * are persistent requests that are inactive, so its calls on a whole array pass over them.
 */
#include "mpi/impi/layer/layer.h"

bool request_are_native(int count, const MPI_Request requests[])
{
    for (int i = 0; i < count && layer.live_ops > 0; i++) {
        if (op_of(requests[i]))
            return false;
    }
    return layer.wildcards == 0;
}

static int finish(struct op *op, MPI_Request *request, MPI_Status *status)
{
    if (!op->is_persistent)
        *request = MPI_REQUEST_NULL;
    return op_finish(op, status);
}

static MPI_Status *status_at(MPI_Status statuses[], int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

int request_wait(MPI_Request *request, MPI_Status *status)
{
    struct op *op = op_of(*request);

    if (!op)
        return layer.wildcards == 0 ? PMPI_Wait(request, status)
                                    : op_wait_native(MPI_SUCCESS, request, status);
    if (!op->is_persistent)
        *request = MPI_REQUEST_NULL;
    return op_wait(op, status);
}

OVERRIDE(MPI_Wait)(MPI_Request *request, MPI_Status *status)
{
    return request_wait(request, status);
}

/* Whatever a program polls, both paths must move. */
static void nudge(void)
{
    int unused = 0;

    op_progress();
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, layer.world->inner, &unused, MPI_STATUS_IGNORE);
}

OVERRIDE(MPI_Request_get_status)(MPI_Request request, int *flag, MPI_Status *status)
{
    struct op *op = op_of(request);

    if (!request_are_native(1, &request) && !(op && op_poll(op)))
        nudge();
    if (!op || !op->is_active)
        return PMPI_Request_get_status(request, flag, status);
    *flag = op_poll(op);
    if (*flag && status != MPI_STATUS_IGNORE)
        *status = op->status;
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Test)(MPI_Request *request, int *flag, MPI_Status *status)
{
    struct op *op = op_of(*request);

    if (!request_are_native(1, request) && !(op && op_poll(op)))
        nudge();
    if (!op)
        return PMPI_Test(request, flag, status);
    *flag = op_poll(op);
    return *flag ? finish(op, request, status) : MPI_SUCCESS;
}

static void note_error(int *result, MPI_Status *status, int error)
{
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
    if (error != MPI_SUCCESS)
        *result = MPI_ERR_IN_STATUS;
}

OVERRIDE(MPI_Waitall)(int count, MPI_Request requests[], MPI_Status *statuses)
{
    int result = MPI_SUCCESS;

    if (request_are_native(count, requests))
        return PMPI_Waitall(count, requests, statuses);
    for (int i = 0; i < count; i++) {
        MPI_Status *status = status_at(statuses, i);

        note_error(&result, status, request_wait(&requests[i], status));
    }
    return result;
}

OVERRIDE(MPI_Testall)(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    if (request_are_native(count, requests))
        return PMPI_Testall(count, requests, flag, statuses);
    *flag = true;
    for (int i = 0; i < count && *flag; i++)
        layer_MPI_Request_get_status(requests[i], flag, MPI_STATUS_IGNORE);
    return *flag ? layer_MPI_Waitall(count, requests, statuses) : MPI_SUCCESS;
}

OVERRIDE(MPI_Testany)(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    bool is_pending = false;

    if (request_are_native(count, requests))
        return PMPI_Testany(count, requests, index, flag, status);
    for (*index = 0; *index < count; ++*index) {
        struct op *op = op_of(requests[*index]);

        *flag = op && op->is_active && op_poll(op);
        if (*flag)
            return finish(op, &requests[*index], status);
        is_pending |= op && op->is_active;
    }
    nudge();

    int result = PMPI_Testany(count, requests, index, flag, status);

    *flag = *flag && (*index != MPI_UNDEFINED || !is_pending);
    return result;
}

OVERRIDE(MPI_Waitany)(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    struct patience patience = {};
    int result = MPI_SUCCESS;

    if (request_are_native(count, requests))
        return PMPI_Waitany(count, requests, index, status);
    for (int flag = 0;
         (result = layer_MPI_Testany(count, requests, index, &flag, status)) == MPI_SUCCESS &&
         !flag;)
        op_pause(&patience, nullptr);
    return result;
}

OVERRIDE(MPI_Testsome)
(int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[])
{
    bool is_ours = !request_are_native(count, requests);
    int result = PMPI_Testsome(count, requests, done, indices, statuses);

    if (is_ours)
        nudge();
    for (int i = 0; result == MPI_SUCCESS && is_ours && i < *done && *done != MPI_UNDEFINED; i++)
        note_error(&result, status_at(statuses, i), MPI_SUCCESS);
    for (int i = 0; i < count && is_ours; i++) {
        struct op *op = op_of(requests[i]);

        if (!op || !op->is_active)
            continue;
        *done = *done == MPI_UNDEFINED ? 0 : *done;
        if (!op_poll(op))
            continue;
        note_error(&result, status_at(statuses, *done),
                   finish(op, &requests[i], status_at(statuses, *done)));
        indices[(*done)++] = i;
    }
    return result;
}

OVERRIDE(MPI_Waitsome)
(int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[])
{
    struct patience patience = {};
    int result = MPI_SUCCESS;

    if (request_are_native(count, requests))
        return PMPI_Waitsome(count, requests, done, indices, statuses);
    while ((result = layer_MPI_Testsome(count, requests, done, indices, statuses)) == MPI_SUCCESS &&
           *done == 0)
        op_pause(&patience, nullptr);
    return result;
}

OVERRIDE(MPI_Start)(MPI_Request *request)
{
    struct op *op = op_of(*request);

    if (!op)
        return PMPI_Start(request);
    return op->is_active || !op->is_persistent ? layer_raise(op->transfer.span, MPI_ERR_REQUEST)
                                               : op_start(op);
}

OVERRIDE(MPI_Startall)(int count, MPI_Request requests[])
{
    int result = MPI_SUCCESS;

    if (request_are_native(count, requests))
        return PMPI_Startall(count, requests);
    for (int i = 0; i < count && result == MPI_SUCCESS; i++)
        result = layer_MPI_Start(&requests[i]);
    return result;
}

OVERRIDE(MPI_Cancel)(MPI_Request *request)
{
    struct op *op = op_of(*request);

    if (!op)
        return PMPI_Cancel(request);
    op_cancel(op);
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Request_free)(MPI_Request *request)
{
    struct op *op = op_of(*request);

    if (!op)
        return PMPI_Request_free(request);
    /* Nothing would tell us when to unpack it before the program looks. */
    if (op->transfer.mode == MODE_RECEIVE && op->packed && !op_poll(op))
        layer_fail("called MPI_Request_free on an active receive of a derived type, which does not "
                   "work across clients. Wait for it");
    op_detach(op);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
