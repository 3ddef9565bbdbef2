/*
 * mpi-spawn [KEY=VALUE...] COUNT PROGRAM [ARGUMENT...] [+ ...]: spawn these commands, with those
 * info keys, and then merge, sum and disconnect. If it was itself spawned, it does so with its
 * parent too, and "-" in place of a command makes it print the remaining arguments. mpi-spawn
 * accept|connect: meet another step's world, through a published port.
 */
#include "common/clock.h"
#include "tests/programs/play.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COMMANDS_MAX = 8,
    RANKS_MAX = 256
};

static int rank;

static void work_with(MPI_Comm other, bool is_second, const char *role)
{
    MPI_Comm all = MPI_COMM_NULL;
    int place = 0;
    int count = 0;
    int sum = 0;

    MPI_Intercomm_merge(other, is_second, &all);
    MPI_Comm_rank(all, &place);
    MPI_Comm_size(all, &count);
    MPI_Allreduce(&place, &sum, 1, MPI_INT, MPI_SUM, all);
    play_require(sum == count * (count - 1) / 2, "the sum");
    printf("%s %d: merged as %d of %d\n", role, rank, place, count);
    fflush(stdout);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

static void spawn(char **word)
{
    char *programs[COMMANDS_MAX];
    char **arguments[COMMANDS_MAX];
    int counts[COMMANDS_MAX];
    MPI_Info infos[COMMANDS_MAX];
    int errors[RANKS_MAX] = {};
    MPI_Comm children = MPI_COMM_NULL;
    int count = 0;

    for (bool goes_on = true; goes_on && count < COMMANDS_MAX; count++) {
        MPI_Info_create(&infos[count]);
        for (char *value = nullptr; (value = strchr(*word, '=')); word++) {
            *value = '\0';
            MPI_Info_set(infos[count], *word, value + 1);
        }
        counts[count] = (int)strtol(*word++, nullptr, 10);
        programs[count] = *word++;
        arguments[count] = word;
        while (*word && strcmp(*word, "+") != 0)
            word++;
        goes_on = *word;
        *word++ = nullptr;
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);

    uint64_t start_us = clock_read_us(CLOCK_REALTIME);

    if (MPI_Comm_spawn_multiple(count, programs, arguments, counts, infos, 0, MPI_COMM_WORLD,
                                &children, errors) != MPI_SUCCESS) {
        printf("parent %d: the spawn failed\n", rank);
        return;
    }
    printf("parent %d: called at %lu, for %lu us\n", rank, start_us,
           clock_read_us(CLOCK_REALTIME) - start_us);
    work_with(children, false, "parent");
}

static void meet(bool accepts)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other = MPI_COMM_NULL;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 0 && accepts) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("harbour", MPI_INFO_NULL, port);
    }
    while (rank == 0 && !accepts && MPI_Lookup_name("harbour", MPI_INFO_NULL, port) != MPI_SUCCESS)
        play_sleep_ms(100);
    play_require((accepts ? MPI_Comm_accept : MPI_Comm_connect)(
                     port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other) == MPI_SUCCESS,
                 "meeting");
    work_with(other, !accepts, accepts ? "server" : "client");
}

static void describe(char **word, uint64_t start_us)
{
    char *directory = getcwd(nullptr, 0);
    int *application = nullptr;
    int found = 0;

    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
    printf("child %d: application %d on %s in %s from %lu:", rank, found ? *application : -1,
           getenv("SLURMD_NODENAME"), directory, start_us);
    for (; *word; word++)
        printf(" <%s>", *word);
    printf("\n");
    free(directory);
}

int main(int argc, char *argv[])
{
    uint64_t start_us = clock_read_us(CLOCK_REALTIME);
    const char *first = argc > 1 ? argv[1] : "-";
    MPI_Comm parent = MPI_COMM_NULL;

    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (strcmp(first, "accept") == 0 || strcmp(first, "connect") == 0)
        meet(first[0] == 'a');
    else if (strcmp(first, "-") == 0)
        describe(argv + 1 + (argc > 1), start_us);
    else
        spawn(argv + 1);
    if (parent != MPI_COMM_NULL)
        work_with(parent, true, "child");
    MPI_Finalize();
    return 0;
}
