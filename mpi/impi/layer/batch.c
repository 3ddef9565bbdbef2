/* The transfers of one step of a collective, which are waited for together. */
#include "mpi/impi/layer/layer.h"

void batch_add(struct batch *batch, enum mode mode, const void *buffer, int count,
               MPI_Datatype type, int peer)
{
    struct op *op = op_create(&(struct transfer){mode, (void *)buffer, count, type, peer,
                                                 batch->tag, batch->span, !batch->is_open});

    op_start(op);
    op->next = batch->ops;
    batch->ops = op;
}

int batch_wait(struct batch *batch)
{
    while (batch->ops) {
        struct op *op = batch->ops;

        batch->ops = op->next;
        batch_note(batch, op_wait(op, MPI_STATUS_IGNORE));
    }
    return batch->error;
}

void batch_note(struct batch *batch, int result)
{
    batch->error = batch->error == MPI_SUCCESS ? result : batch->error;
}

void batch_await_native(struct batch *batch, int result)
{
    batch_note(batch, op_wait_native(result, &batch->native, MPI_STATUS_IGNORE));
}
