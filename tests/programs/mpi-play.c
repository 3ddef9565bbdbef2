/* mpi-play STEP...: see play.h. Built once for each MPI, whose calls abort if they fail. */
#include "tests/programs/play.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static int ranks;

static void do_init(const struct step *)
{
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static void do_sum(const struct step *step)
{
    int sum = 0;

    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    play_require(sum == ranks * (ranks - 1) / 2, step->text);
}

static int attribute(int key)
{
    int *value = nullptr;
    int found = 0;

    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

static void do_place(const struct step *)
{
    MPI_Comm node = MPI_COMM_NULL;
    int count = 0;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &count);
    MPI_Comm_free(&node);
    printf("%d on the node, universe %d\n", count, attribute(MPI_UNIVERSE_SIZE));
}

static void do_names(const struct step *step)
{
    char port[MPI_MAX_PORT_NAME] = "port-7";

    if (rank == 0)
        MPI_Publish_name("ocean", MPI_INFO_NULL, port);
    port[0] = '\0';
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Lookup_name("ocean", MPI_INFO_NULL, port);
    play_require(strcmp(port, "port-7") == 0, step->text);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Unpublish_name("ocean", MPI_INFO_NULL, port);
}

/*
 * MPICH 4.0 hangs if a rank closes its connections before a peer has flushed its own. So each rank
 * sends to every other, which makes it wait for them all, and then they meet outside MPI, in a
 * file.
 */
static void do_settle(const struct step *step)
{
    char name[] = "settle.XXXXXX";
    int token = 0;

    if (rank == 0)
        close(mkstemp(name));
    MPI_Bcast(name, sizeof(name), MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int hop = 1; hop < ranks; hop++)
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + hop) % ranks, 0,
                             (rank + ranks - hop) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    int file = open(name, O_WRONLY | O_APPEND | O_CLOEXEC);

    play_require(file >= 0 && write(file, "", 1) == 1, step->text);
    while (lseek(file, 0, SEEK_END) < ranks)
        play_sleep_ms(5);
    close(file);
}

static void do_abort(const struct step *step)
{
    MPI_Abort(MPI_COMM_WORLD, step->a);
    /* MPICH 5 only tells its launcher, and returns. */
    pause();
}

static void do_finalize(const struct step *)
{
    MPI_Finalize();
}

static void do_say(const struct step *)
{
    play_say(rank, ranks, attribute(MPI_APPNUM));
}

int main(int, char *argv[])
{
    static const struct verb verbs[] = {
        {"init", do_init},   {"sum", do_sum},       {"place", do_place},
        {"names", do_names}, {"abort", do_abort},   {"finalize", do_finalize},
        {"say", do_say},     {"settle", do_settle}, {},
    };

    return play_all(argv + 1, verbs);
}
