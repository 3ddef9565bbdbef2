/* mpi-collect BYTES: the time of each collective, as "NAME MICROSECONDS", with blocks of that size.
 */
#include "common/array.h"
#include "common/must.h"

#include <mpi.h>
#include <stdio.h>

#define SECONDS 0.25

static int count;
static int *out;
static int *in;

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Each has a barrier, or its root would only fill queues. */
static void bcast(void)
{
    MPI_Bcast(out, count, MPI_INT, 0, MPI_COMM_WORLD);
    barrier();
}

static void gather(void)
{
    MPI_Gather(out, count, MPI_INT, in, count, MPI_INT, 0, MPI_COMM_WORLD);
    barrier();
}

static void allreduce(void)
{
    MPI_Allreduce(out, in, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void allgather(void)
{
    MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
}

static void alltoall(void)
{
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
}

/* Rounds double until one is long enough on rank 0's clock. */
static double time_each(void (*call)(void))
{
    call();
    for (int calls = 2;; calls *= 2) {
        barrier();

        double start = MPI_Wtime();

        for (int i = 0; i < calls; i++)
            call();

        double seconds = MPI_Wtime() - start;

        MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (seconds >= SECONDS / 2)
            return seconds / calls;
    }
}

int main(int argc, char *argv[])
{
    static const struct {
        const char *name;
        void (*call)(void);
    } all[] = {{"barrier", barrier},     {"bcast", bcast},         {"gather", gather},
               {"allreduce", allreduce}, {"allgather", allgather}, {"alltoall", alltoall}};
    int rank = 0;
    int ranks = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    count = (int)(strtoul(argc > 1 ? argv[1] : "4", nullptr, 10) / sizeof(int));
    out = must_allocate((size_t)count * (size_t)ranks, sizeof(int));
    in = must_allocate((size_t)count * (size_t)ranks, sizeof(int));
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++) {
        double seconds = time_each(all[i].call);

        if (rank == 0)
            printf("%s %.1f\n", all[i].name, seconds * 1e6);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
