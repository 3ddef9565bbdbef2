#include "tests/conform/conform.h"

#include "mpi/impi/layer/rigging_mpi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

MPI_Comm comm;
int rank, size, left, right;

static unsigned digest;

void note(const int *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        digest = (digest ^ (unsigned)values[i]) * 16777619 + 1;
}

void note_status(const MPI_Status *status, MPI_Datatype type)
{
    int count = 0;
    int elements = 0;

    MPI_Get_count(status, type, &count);
    MPI_Get_elements(status, type, &elements);
    NOTE(status->MPI_SOURCE, status->MPI_TAG, count == MPI_UNDEFINED ? -1 : count, elements);
}

int *fill(int *values, size_t count, int salt)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (rank * 31 + salt * 7 + (int)i * 3) % 1009;
    return values;
}

static void run_all(const char *title, MPI_Comm under_test, int world_rank, int world_size)
{
    const struct check *const lists[] = {message_checks, collective_checks, structure_checks};
    unsigned digests[RANKS_MAX];

    comm = under_test;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (const struct check *check = lists[i]; check->name; check++) {
            digest = 0;
            check->run();
            MPI_Gather(&digest, 1, MPI_UNSIGNED, digests, 1, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
            MPI_Barrier(MPI_COMM_WORLD);
            for (int other = 0; other < world_size && world_rank == 0; other++)
                printf("%s%s%s%08x%s", other ? "" : title, other ? "" : check->name,
                       other ? " " : ": ", digests[other], other + 1 < world_size ? "" : "\n");
        }
    }
}

/* What differs under --impi, and so is not among the checks. */
static void act(const char *scene, int world_rank)
{
    int *values[4];
    int flag = 0;
    MPI_Comm part;
    MPI_Request request;

    for (int i = 0; i < 4; i++)
        MPI_Comm_get_attr(MPI_COMM_WORLD, IMPI_CLIENT_SIZE + i, &values[i], &flag);
    MPI_Allreduce(&world_rank, &flag, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#ifdef MPICH
    printf("MPICH");
#else
    printf("Open MPI");
#endif
    printf(" rank %d: client %d of %d, host %d of %d, sum %d\n", world_rank, *values[1], *values[0],
           *values[3], *values[2], flag);
    if (strcmp(scene, "sum") == 0)
        return;
    MPI_Comm_split(MPI_COMM_WORLD, *values[1], 0, &part);
    MPI_Ibarrier(part, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    puts("a client's own communicator is native");
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(scene, "abort") == 0 && world_rank == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (strcmp(scene, "guard") == 0 && world_rank == 0)
        MPI_Cart_create(MPI_COMM_WORLD, 1, (const int[]){1}, (const int[]){0}, 0, &part);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char *argv[])
{
    int world_rank = 0;
    int world_size = 0;
    MPI_Comm shuffled;
    MPI_Comm copy;

    setlinebuf(stdout);
    (argc > 1 && strcmp(argv[1], "around") == 0 ? PMPI_Init : MPI_Init)(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (argc > 1) {
        act(argv[1], world_rank);
    } else {
        /* In the second, the clients' ranks are interleaved and backwards. */
        MPI_Comm_split(MPI_COMM_WORLD, 0, (world_size - world_rank) % 2 * 100 - world_rank,
                       &shuffled);
        MPI_Comm_dup(shuffled, &copy);
        MPI_Comm_free(&shuffled);
        run_all("world, ", MPI_COMM_WORLD, world_rank, world_size);
        run_all("shuffled, ", copy, world_rank, world_size);
        MPI_Comm_free(&copy);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
