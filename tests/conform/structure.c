#include "tests/conform/conform.h"

static int plainly(int value)
{
    return value == MPI_UNDEFINED ? -1 : value;
}

static void note_likeness(int result)
{
    NOTE(result == MPI_IDENT, result == MPI_CONGRUENT, result == MPI_SIMILAR,
         result == MPI_UNEQUAL);
}

/* Notes its members, and frees it. */
static void try_comm(MPI_Comm made)
{
    int members[RANKS_MAX];
    int count = 0;
    int result = 0;

    NOTE(made == MPI_COMM_NULL);
    if (made == MPI_COMM_NULL)
        return;
    MPI_Comm_size(made, &count);
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, made);
    note(members, (size_t)count);
    MPI_Comm_compare(comm, made, &result);
    note_likeness(result);
    MPI_Comm_free(&made);
}

static void check_groups(void)
{
    MPI_Group groups[9];

    MPI_Comm_group(comm, &groups[0]);
    MPI_Group_incl(groups[0], 2, (const int[]){size - 1, 0}, &groups[1]);
    MPI_Group_excl(groups[0], 1, (const int[]){1}, &groups[2]);
    MPI_Group_range_incl(groups[0], 1, (int[][3]){{size - 1, 0, -1}}, &groups[3]);
    MPI_Group_range_excl(groups[0], 1, (int[][3]){{0, size - 1, 2}}, &groups[4]);
    MPI_Group_union(groups[1], groups[4], &groups[5]);
    MPI_Group_intersection(groups[3], groups[2], &groups[6]);
    MPI_Group_difference(groups[0], groups[2], &groups[7]);
    MPI_Group_incl(groups[0], 2, (const int[]){1, 0}, &groups[8]);
    for (size_t i = 0; i < COUNT(groups); i++) {
        int values[3];
        MPI_Comm made;

        MPI_Group_size(groups[i], &values[0]);
        MPI_Group_rank(groups[i], &values[1]);
        MPI_Group_translate_ranks(groups[0], 1, &left, groups[i], &values[2]);
        NOTE(values[0], plainly(values[1]), plainly(values[2]));
        MPI_Group_compare(groups[0], groups[i], &values[0]);
        note_likeness(values[0]);
        MPI_Comm_create(comm, groups[i], &made);
        try_comm(made);
    }
    for (size_t i = 0; i < COUNT(groups); i++)
        MPI_Group_free(&groups[i]);
}

static void check_communicators(void)
{
    MPI_Comm made;
    int keyval = 0;
    int *value = nullptr;
    int flag = 0;

    for (int way = 1; way <= 3; way++) {
        MPI_Comm_split(comm,
                       rank == way ? MPI_UNDEFINED
                       : way == 3  ? rank / 2
                                   : rank % way,
                       -rank / 2, &made);
        try_comm(made);
    }
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
    MPI_Comm_set_attr(comm, keyval, &rank);
    MPI_Comm_dup(comm, &made);
    MPI_Comm_get_attr(made, keyval, &value, &flag);
    NOTE(flag, *value);
    /* The two do not see each other's messages. */
    MPI_Send(&(int){1}, 1, MPI_INT, right, 0, made);
    MPI_Sendrecv(&(int){2}, 1, MPI_INT, right, 0, &flag, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 comm, MPI_STATUS_IGNORE);
    NOTE(flag);
    MPI_Recv(&flag, 1, MPI_INT, left, 0, made, MPI_STATUS_IGNORE);
    NOTE(flag);
    try_comm(made);
    MPI_Comm_delete_attr(comm, keyval);
    MPI_Comm_free_keyval(&keyval);
}

const struct check structure_checks[] = {
    {"groups", check_groups}, {"communicators", check_communicators}, {}};
