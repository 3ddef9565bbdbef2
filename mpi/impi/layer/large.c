/*
 * MPI 4's forms with large counts, which mpi4py calls for every message if its MPI has them. On a
 * span they are the ordinary forms, and the counts must fit those.
 */
#include "mpi/impi/layer/layer.h"

#include <stdlib.h>

int large_narrow(MPI_Count count)
{
    if (count != (int)count)
        layer_fail("gave a count or displacement that does not fit an int, which does not work "
                   "across clients. Send it in pieces, or as a larger type");
    return (int)count;
}

#if MPI_VERSION >= 4

#define N(count) large_narrow(count)

/* The rest are the ordinary form's arguments. They may fill `lists`. */
#define LARGE(name, parameters, arguments, ...)                                                    \
    typeof(name) layer_##name;                                                                     \
    OVERRIDE(name##_c) parameters                                                                  \
    {                                                                                              \
        struct lists lists = {.span = span_of(comm)};                                              \
        int result = lists.span ? layer_##name(__VA_ARGS__) : P##name##_c arguments;               \
        while (lists.count > 0)                                                                    \
            free(lists.all[--lists.count]);                                                        \
        return result;                                                                             \
    }

/* The narrowed copies of a call's arrays, each with an entry for every rank. */
struct lists {
    const struct span *span;
    int *all[4];
    int count;
};

/* Of one of the two arrays. One that the call ignores may be anything. */
static int *narrow_list(struct lists *lists, bool is_read, const MPI_Count counts[],
                        const MPI_Aint places[])
{
    if (!is_read || (!counts && !places))
        return nullptr;

    int *list = must_allocate((size_t)lists->span->size, sizeof(*list));

    for (int rank = 0; rank < lists->span->size; rank++)
        list[rank] = N(counts ? counts[rank] : places[rank]);
    lists->all[lists->count++] = list;
    return list;
}

#define COUNTS(is_read, counts) narrow_list(&lists, is_read, counts, nullptr)
#define BLOCKS(is_read, counts, places)                                                            \
    COUNTS(is_read, counts), narrow_list(&lists, is_read, nullptr, places)
#define IS_ROOT (lists.span->rank == root)
#define IS_SENT (out != MPI_IN_PLACE)

#define OUT const void *out, MPI_Count out_count, MPI_Datatype out_type
#define IN void *in, MPI_Count in_count, MPI_Datatype in_type
#define OUT_BLOCKS const void *out, const MPI_Count out_counts[], const MPI_Aint out_places[]
#define IN_BLOCKS void *in, const MPI_Count in_counts[], const MPI_Aint in_places[]

#define PAIR(name, Buffer, Last)                                                                   \
    LARGE(name,                                                                                    \
          (Buffer buffer, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,    \
           Last last),                                                                             \
          (buffer, count, type, peer, tag, comm, last), buffer, N(count), type, peer, tag, comm,   \
          last)

#define SENDS(blocking, immediate, persistent)                                                     \
    LARGE(blocking, (OUT, int peer, int tag, MPI_Comm comm),                                       \
          (out, out_count, out_type, peer, tag, comm), out, N(out_count), out_type, peer, tag,     \
          comm)                                                                                    \
    PAIR(immediate, const void *, MPI_Request *)                                                   \
    PAIR(persistent, const void *, MPI_Request *)

#define ROOTED(name)                                                                               \
    LARGE(name, (OUT, IN, int root, MPI_Comm comm),                                                \
          (out, out_count, out_type, in, in_count, in_type, root, comm), out, N(out_count),        \
          out_type, in, N(in_count), in_type, root, comm)

#define EXCHANGE(name)                                                                             \
    LARGE(name, (OUT, IN, MPI_Comm comm), (out, out_count, out_type, in, in_count, in_type, comm), \
          out, N(out_count), out_type, in, N(in_count), in_type, comm)

#define REDUCTION(name)                                                                            \
    LARGE(                                                                                         \
        name,                                                                                      \
        (const void *out, void *in, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
        (out, in, count, type, op, comm), out, in, N(count), type, op, comm)

SENDS(MPI_Send, MPI_Isend, MPI_Send_init)
SENDS(MPI_Rsend, MPI_Irsend, MPI_Rsend_init)
SENDS(MPI_Ssend, MPI_Issend, MPI_Ssend_init)
SENDS(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init)
PAIR(MPI_Recv, void *, MPI_Status *)
PAIR(MPI_Irecv, void *, MPI_Request *)
PAIR(MPI_Recv_init, void *, MPI_Request *)
ROOTED(MPI_Gather)
ROOTED(MPI_Scatter)
EXCHANGE(MPI_Allgather)
EXCHANGE(MPI_Alltoall)
REDUCTION(MPI_Allreduce)
REDUCTION(MPI_Reduce_scatter_block)
REDUCTION(MPI_Scan)
REDUCTION(MPI_Exscan)

LARGE(MPI_Sendrecv,
      (OUT, int to, int out_tag, IN, int from, int in_tag, MPI_Comm comm, MPI_Status *status),
      (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status),
      out, N(out_count), out_type, to, out_tag, in, N(in_count), in_type, from, in_tag, comm,
      status)

LARGE(MPI_Sendrecv_replace,
      (IN, int to, int out_tag, int from, int in_tag, MPI_Comm comm, MPI_Status *status),
      (in, in_count, in_type, to, out_tag, from, in_tag, comm, status), in, N(in_count), in_type,
      to, out_tag, from, in_tag, comm, status)

LARGE(MPI_Bcast, (IN, int root, MPI_Comm comm), (in, in_count, in_type, root, comm), in,
      N(in_count), in_type, root, comm)

LARGE(MPI_Reduce, (const void *out, IN, MPI_Op op, int root, MPI_Comm comm),
      (out, in, in_count, in_type, op, root, comm), out, in, N(in_count), in_type, op, root, comm)

LARGE(MPI_Reduce_scatter,
      (const void *out, void *in, const MPI_Count counts[], MPI_Datatype type, MPI_Op op,
       MPI_Comm comm),
      (out, in, counts, type, op, comm), out, in, COUNTS(true, counts), type, op, comm)

LARGE(MPI_Gatherv, (OUT, IN_BLOCKS, MPI_Datatype in_type, int root, MPI_Comm comm),
      (out, out_count, out_type, in, in_counts, in_places, in_type, root, comm), out, N(out_count),
      out_type, in, BLOCKS(IS_ROOT, in_counts, in_places), in_type, root, comm)

LARGE(MPI_Scatterv, (OUT_BLOCKS, MPI_Datatype out_type, IN, int root, MPI_Comm comm),
      (out, out_counts, out_places, out_type, in, in_count, in_type, root, comm), out,
      BLOCKS(IS_ROOT, out_counts, out_places), out_type, in, N(in_count), in_type, root, comm)

LARGE(MPI_Allgatherv, (OUT, IN_BLOCKS, MPI_Datatype in_type, MPI_Comm comm),
      (out, out_count, out_type, in, in_counts, in_places, in_type, comm), out, N(out_count),
      out_type, in, BLOCKS(true, in_counts, in_places), in_type, comm)

#define UNEVEN_EXCHANGE(name, Types)                                                               \
    LARGE(name, (OUT_BLOCKS, Types out_type, IN_BLOCKS, Types in_type, MPI_Comm comm),             \
          (out, out_counts, out_places, out_type, in, in_counts, in_places, in_type, comm), out,   \
          BLOCKS(IS_SENT, out_counts, out_places), out_type, in,                                   \
          BLOCKS(true, in_counts, in_places), in_type, comm)

UNEVEN_EXCHANGE(MPI_Alltoallv, MPI_Datatype)
UNEVEN_EXCHANGE(MPI_Alltoallw, const MPI_Datatype *)

#endif
