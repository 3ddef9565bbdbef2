#include "tests/conform/conform.h"

static int out[LONG];
static int in[LONG];
static int counts[RANKS_MAX];
static int places[RANKS_MAX];

/* Returns what to send: every second time, MPI_IN_PLACE. */
static const void *prepare(int round, int may_be_in_place)
{
    fill(out, LONG, round);
    fill(in, LONG, round + 50);
    for (int other = 0; other < size; other++) {
        counts[other] = other % 3 * 900;
        places[other] = (size - 1 - other) * 2000;
    }
    return round % 2 && may_be_in_place ? MPI_IN_PLACE : out;
}

static void check_rooted(void)
{
    MPI_Datatype gappy;

    MPI_Type_vector(2, 1, 3, MPI_INT, &gappy);
    MPI_Type_commit(&gappy);
    for (int round = 0; round < 2 * size; round++) {
        int root = round / 2;
        const void *own = prepare(round, rank == root);
        void *target = own == MPI_IN_PLACE ? MPI_IN_PLACE : in;

        MPI_Gather(own, 4, MPI_INT, in, 2, gappy, root, comm);
        note(in, 200);
        MPI_Gatherv(own, counts[rank], MPI_INT, in, counts, places, MPI_INT, root, comm);
        note(in, LONG);
        MPI_Scatter(out, 2, gappy, target, 4, MPI_INT, root, comm);
        note(in, 200);
        MPI_Scatterv(out, counts, places, MPI_INT, target, counts[rank], MPI_INT, root, comm);
        note(in, LONG);
        MPI_Bcast(out, round % 2 ? LONG : 3, round % 2 ? MPI_INT : gappy, root, comm);
        note(out, LONG);
    }
    MPI_Type_free(&gappy);
}

/* Blocks lie end to end, with gaps within them, on some ranks only. */
static void check_layouts(void)
{
    MPI_Datatype gappy;

    MPI_Type_vector(2, 1, 3, MPI_INT, &gappy);
    MPI_Type_commit(&gappy);
    prepare(0, 0);
    for (int other = 0; other < size; other++) {
        counts[other] = other % 3 * 50;
        if (rank % 2 == 0)
            places[other] = other > 0 ? places[other - 1] + counts[other - 1] : 7;
        else
            places[other] /= 10;
    }
    MPI_Allgatherv(out, 2 * counts[rank], MPI_INT, in, counts, places, gappy, comm);
    note(in, LONG);
    MPI_Type_free(&gappy);
}

static void check_unrooted(void)
{
    for (int round = 0; round < 2; round++) {
        const void *own = prepare(round, 1);
        MPI_Datatype types[RANKS_MAX];

        MPI_Allgather(own, 2000, MPI_INT, in, 2000, MPI_INT, comm);
        note(in, LONG);
        prepare(round, 1);
        MPI_Allgatherv(own, counts[rank], MPI_INT, in, counts, places, MPI_INT, comm);
        note(in, LONG);
        MPI_Alltoall(own, 1500, MPI_INT, in, 1500, MPI_INT, comm);
        note(in, LONG);
        for (int other = 0; other < size; other++) {
            counts[other] = (other + rank) % 3 * 200;
            types[other] = MPI_INT;
        }
        MPI_Alltoallv(own, counts, places, MPI_INT, in, counts, places, MPI_INT, comm);
        note(in, LONG);
        MPI_Alltoallw(out, counts, places, types, in, counts, places, types, comm);
        note(in, LONG);
    }
}

/* Pairs are maps of x to a x + b, composed: associative, but not commutative. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void compose(void *first, void *second, int *count, MPI_Datatype *)
{
    const int *f = first;
    int *g = second;

    for (int i = 0; i < *count; i++, f += 2, g += 2) {
        g[1] = (g[0] * f[1] + g[1]) % 1013;
        g[0] = g[0] * f[0] % 1013;
    }
}

static void reduce_every_way(MPI_Datatype type, MPI_Op op, int count)
{
    for (int round = 0; round < 2 * size; round++) {
        /* MPICH 4.0 by itself crashes on a long one in place at any root but 0. */
        MPI_Reduce(prepare(round, rank == round / 2 && (rank == 0 || count < 10)), in, count, type,
                   op, round / 2, comm);
        note(in, rank == round / 2 ? LONG : 0);
    }
    for (int round = 0; round < 2; round++) {
        MPI_Allreduce(prepare(round, 1), in, count, type, op, comm);
        note(in, LONG);
        MPI_Scan(prepare(round, 1), in, count, type, op, comm);
        note(in, LONG);
        MPI_Exscan(prepare(round, 1), in, count, type, op, comm);
        note(in, rank > 0 ? LONG : 0);
        MPI_Reduce_scatter(prepare(round, 1), in, counts, type, op, comm);
        note(in, (size_t)counts[rank]);
        MPI_Reduce_scatter_block(prepare(round, 1), in, 5, type, op, comm);
        note(in, 5);
    }
}

static void check_reductions(void)
{
    reduce_every_way(MPI_INT, MPI_SUM, LONG);
    reduce_every_way(MPI_2INT, MPI_MAXLOC, 3);
}

static void check_order(void)
{
    MPI_Datatype pair;
    MPI_Op op;

    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(compose, 0, &op);
    reduce_every_way(pair, op, 100);
    MPI_Op_free(&op);
    MPI_Type_free(&pair);
}

const struct check collective_checks[] = {
    {"rooted", check_rooted},         {"unrooted", check_unrooted}, {"layouts", check_layouts},
    {"reductions", check_reductions}, {"order", check_order},       {}};
