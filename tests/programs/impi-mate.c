/* Every two ranks exchange what works in LAM: any length, a burst, and Ssend with tag 0.
 * Built on MPI and given an argument, it adds the collectives that do. */
#include "tests/programs/either.h"

#include <string.h>

enum {
    LONGEST = 3000001,
    BURST = 45
};

static unsigned char out[LONGEST];
static unsigned char in[LONGEST];

static void pass(int rank, int from, int to, int length, int tag)
{
    for (int i = 0; i < length && (rank == from || rank == to); i++)
        out[i] = (unsigned char)(i * 7 + i / 251 + from + 3 * to + tag);
    if (rank == from)
        either_send(out, length, to, tag, tag == 0);
    if (rank == to &&
        (either_recv(in, LONGEST, from, tag) != length || memcmp(in, out, (size_t)length) != 0)) {
        printf("WRONG RESULT: %d bytes from %d to %d\n", length, from, to);
        exit(EXIT_FAILURE);
    }
}

#ifdef EITHER_MPI
/* LAM needs a barrier between two broadcasts. */
static void collect(int rank, int size)
{
    for (int root = 0; root < size; root++) {
        int values[] = {rank, 0, 0};

        MPI_Reduce(&values[0], &values[1], 1, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD);
        MPI_Bcast(&values[1], 1, MPI_INT, root, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Allreduce(&values[0], &values[2], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        if (values[1] != size * (size - 1) / 2 || values[2] != size - 1) {
            printf("WRONG RESULT: collectives at root %d\n", root);
            exit(EXIT_FAILURE);
        }
    }
}
#endif

int main(int argc, char *argv[])
{
    static const int lengths[] = {0, 4, 65536, 65537, 150000, LONGEST};
    int rank = 0;
    int size = 0;

    either_init(&argc, &argv, &rank, &size);
    for (int pair = 0; pair < size * size; pair++) {
        int from = pair / size;
        int to = pair % size;

        for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths) && from != to; i++)
            pass(rank, from, to, lengths[i], (int)i + 1);
        for (int i = 0; i <= BURST && from != to; i++)
            pass(rank, from, to, i, BURST - i);
    }
#ifdef EITHER_MPI
    if (argc > 1)
        collect(rank, size);
#endif
    printf("rank %d of %d: ok\n", rank, size);
    fflush(stdout);
    either_finalize();
    return EXIT_SUCCESS;
}
