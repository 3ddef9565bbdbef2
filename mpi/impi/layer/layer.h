/*
 * The layer that makes several jobs' MPIs one world, compiled once for each ABI.
 *
 * A communicator that spans clients is known to the program by the native handle of its part in
 * this client, so attributes and error handlers just work. Any other communicator is not ours at
 * all. Messages between clients are packed bytes, sent by the code of librigging_impi.
 */
#ifndef RIGGING_LAYER_H
#define RIGGING_LAYER_H

#include "common/must.h"
#include "mpi/impi/client/world.h"
#include "mpi/impi/layer/rigging_mpi.h"

#include <uthash.h>

/* Begin the layer's version of a call, which must have the call's own type. */
#define OVERRIDE(name)                                                                             \
    [[gnu::visibility("default")]] typeof(name) layer_##name;                                      \
    int layer_##name

/* A span's ranks in one client. */
struct part {
    int count;
    int *members; /* ascending; the first is its master */
};

struct span {
    MPI_Comm handle;
    MPI_Comm inner; /* the same ranks, for our collectives */
    unsigned users;
    int context; /* and the next, for collectives */
    int size;
    int rank;
    int *worlds;  /* by rank */
    int *ranks;   /* by world rank, or -1 */
    int *natives; /* by rank, or -1 in another client */
    int *of_native;
    struct part parts[IMPI_CLIENTS_MAX]; /* by their masters */
    int part_count;
    const struct part *own;
    bool is_ordered;  /* each part is a run of ranks */
    bool is_given_up; /* by the program; its handle goes with its last request */
    UT_hash_handle hh;
};

enum {
    OPEN_MPI_IMPI_KEYS = 12
};

struct layer {
    struct span *world; /* nullptr unless MPI is running, with more than one client */
    struct span *spans;
    MPI_Comm self; /* our own */
    int next_context;
    bool has_native_keys; /* the MPI names IMPI's attributes, from OPEN_MPI_IMPI_KEYS */
    unsigned live_ops;
    unsigned wildcards; /* receives that either path may yet match */
};

extern struct layer layer;

/* life.c */
[[noreturn, gnu::format(printf, 1, 2)]]
void layer_fail(const char *format, ...);
void layer_check(int result); /* of librigging_impi */
int layer_raise(const struct span *span,
                int code); /* through its error handler, unless it is success */

/* helper.c: every use of librigging_impi is between these two. */
void helper_lock(void);
void helper_unlock(void);
void helper_start(void);
void helper_stop(void);
void helper_demand(int change);
bool helper_is_caller(void);

/* span.c */
struct span *span_look_up(MPI_Comm comm);
/* Takes over worlds. original is nullptr unless the handle is a duplicate of its own. */
struct span *span_create(MPI_Comm handle, int *worlds, int size, int context,
                         const struct span *original);
MPI_Comm span_make_private(MPI_Comm parent, int count, const int ranks[]);
void span_release(struct span *span);
const struct part *span_part_of(const struct span *span, int rank);
int span_inner_of(const struct span *span, int rank); /* or -1 */
int span_native_of(int world_rank);                   /* in the native MPI_COMM_WORLD, or -1 */

static inline struct span *span_of(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD || !layer.world ? layer.world : span_look_up(comm);
}

static inline bool span_has(const struct span *span, int rank)
{
    return rank >= 0 && rank < span->size;
}

/* group.c */
struct roll {
    int count;
    int *worlds;
};

bool group_spans(MPI_Group group);
struct roll group_roll(MPI_Group group); /* the caller frees its worlds */

/* op.c */
enum mode {
    MODE_RECEIVE,
    MODE_STANDARD,
    MODE_SYNCHRONOUS,
    MODE_BUFFERED
};

struct transfer {
    enum mode mode;
    void *buffer;
    int count;
    MPI_Datatype type;
    int peer;
    int tag;
    struct span *span;
    bool is_collective;
};

struct op {
    MPI_Request handle; /* the program's: a native request that is never started */
    struct transfer transfer;
    bool is_live;
    bool is_persistent;
    bool is_active;
    bool is_wildcard; /* and undecided */
    bool owns_type;
    bool is_blocking;
    bool ignores_status;
    MPI_Request native;
    struct impi_request *remote;
    void *packed;
    MPI_Status status;
    int error;
    struct op *next; /* spare or detached */
    UT_hash_handle hh;
};

struct op *op_create(const struct transfer *transfer);
struct op *op_of(MPI_Request request);
bool op_is_any_persistent(const struct span *span);
void op_keep_type(struct op *op); /* for one that outlives the call */
int op_start(struct op *op);
void op_receive_packed(struct op *op, size_t length);
bool op_poll(struct op *op);
void op_cancel(struct op *op);
int op_finish(struct op *op,
              MPI_Status *status); /* once it has polled true; frees it unless persistent */
void op_detach(struct op *op);
int op_wait(struct op *op, MPI_Status *status);
int op_run(const struct transfer *transfer, MPI_Status *status); /* not to a native peer */
void op_flush(void);                                             /* the detached ones */
void op_describe(MPI_Status *status, const struct span *span, const struct impi_status *from);

/* Between looks at something that is not done yet. Zero it first. */
struct patience {
    uint64_t since_us;
    uint64_t moved;
};

void op_progress(void);
void op_pause(struct patience *patience,
              struct impi_request *only); /* that is awaited, or nullptr */
int op_wait_native(int result, MPI_Request *request, MPI_Status *status); /* result: of its start */

/* large.c: fails the step if it does not fit. */
int large_narrow(MPI_Count count);

/* request.c */
bool request_are_native(int count, const MPI_Request requests[]);
int request_wait(MPI_Request *request, MPI_Status *status);

/* types.c */
size_t type_bytes(int count, MPI_Datatype type);
MPI_Aint type_extent(MPI_Datatype type);
bool type_is_plain(MPI_Datatype type); /* its bytes are as they travel */
bool type_is_named(MPI_Datatype type);
int type_packed_length(size_t length); /* fails the step if it is too long */
void *type_pack(const void *buffer, int count, MPI_Datatype type);
void type_unpack(const void *packed, size_t length, void *buffer, int count, MPI_Datatype type);
void type_copy(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
               MPI_Datatype to_type);

struct scratch {
    void *memory; /* to free */
    void *buffer;
};

struct scratch type_scratch(size_t count, MPI_Datatype type);

/* batch.c */
struct batch {
    struct span *span;
    int tag;
    bool is_open; /* in the program's own context */
    struct op *ops;
    MPI_Request native;
    int error;
};

void batch_add(struct batch *batch, enum mode mode, const void *buffer, int count,
               MPI_Datatype type, int peer);
int batch_wait(struct batch *batch);
void batch_note(struct batch *batch, int result);
void batch_await_native(struct batch *batch, int result); /* of starting its native request */

/* collective.c: these fail the step if a client is of another make; the second, with over four. */
void collective_need_ours(const char *call);
void collective_need_few(const char *call);

int collective_bcast(void *buffer, int count, MPI_Datatype type, int root, struct span *span);

/* The rank that speaks for a part: its master, or the root if that is in it. */
int collective_leader(const struct span *span, const struct part *part, int root);

/* blocks.c: a block for each rank. */
struct blocks {
    const void *buffer;
    int count; /* unless there are counts */
    MPI_Datatype type;
    const int *counts;
    const int *places;
    const MPI_Datatype *types; /* with these, places are in bytes */
};

int blocks_gather(struct blocks own, struct blocks all, int root, struct span *span);
int blocks_scatter(struct blocks all, struct blocks own, int root, struct span *span);
int blocks_allgather(struct blocks own, struct blocks all, struct span *span);

#endif
