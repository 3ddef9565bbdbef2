/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall */
#include "tests/conform/conform.h"

#include <string.h>

static int out[LONG];
static int in[RANKS_MAX][LONG];
static MPI_Request requests[4 * RANKS_MAX];
static MPI_Status statuses[4 * RANKS_MAX];

static void check_modes(void)
{
    static char attached[8 * LONG * sizeof(int)];
    typeof(MPI_Send) *const sends[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    typeof(MPI_Isend) *const starts[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    void *detached = nullptr;

    MPI_Buffer_attach(attached, sizeof(attached));
    for (int i = 0; i < 16; i++) {
        int count = i / 8 ? LONG : i % 3;

        MPI_Irecv(in[0], LONG, MPI_INT, left, i, comm, &requests[0]);
        MPI_Barrier(comm);
        requests[1] = MPI_REQUEST_NULL;
        if (i % 2)
            sends[i / 2 % 4](fill(out, LONG, i), count, MPI_INT, right, i, comm);
        else
            starts[i / 2 % 4](fill(out, LONG, i), count, MPI_INT, right, i, comm, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        note(in[0], (size_t)count);
        note_status(&statuses[0], MPI_INT);
    }
    /* It returns before any receive is posted. */
    MPI_Bsend(fill(out, LONG, 1), LONG, MPI_INT, right, 0, comm);
    memset(out, 0, sizeof(out));
    MPI_Barrier(comm);
    MPI_Recv(in[0], LONG, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
    note(in[0], LONG);
    MPI_Buffer_detach(&detached, &(int){0});
}

static void check_persistent(void)
{
    MPI_Recv_init(in[0], LONG, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Recv_init(in[1], 3, MPI_INT, right, 2, comm, &requests[1]);
    MPI_Ssend_init(out, LONG, MPI_INT, right, 1, comm, &requests[2]);
    MPI_Send_init(out, 3, MPI_INT, left, 2, comm, &requests[3]);
    for (int i = 0; i < 3; i++) {
        fill(out, LONG, i);
        MPI_Startall(3, requests);
        MPI_Start(&requests[3]);
        MPI_Waitall(4, requests, statuses);
        note(in[0], LONG);
        note(in[1], 3);
        note_status(&statuses[0], MPI_INT);
    }

    int index = 0;

    MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
    NOTE(index == MPI_UNDEFINED);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

/* Returns how many it has completed, and their places. */
static int complete(int way, int count, int *places)
{
    int flag = 1;
    int done = 1;

    if (way == 0)
        MPI_Waitany(count, requests, places, statuses);
    else if (way == 1)
        MPI_Testany(count, requests, places, &flag, statuses);
    else if (way < 4)
        (way == 2 ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, places, statuses);
    else
        MPI_Testall(count, requests, &flag, statuses);
    for (int i = 0; i < count && way == 4; done = count, i++)
        places[i] = i;
    return flag ? done : 0;
}

static void check_families(void)
{
    for (int way = 0; way < 5; way++) {
        int sources[RANKS_MAX];
        int places[2 * RANKS_MAX];

        fill(out, LONG, way);
        for (int other = 0; other < size; other++) {
            MPI_Irecv(in[other], LONG, MPI_INT, other, way, comm, &requests[other]);
            MPI_Isend(out, other % 2 ? LONG : 5, MPI_INT, other, way, comm,
                      &requests[size + other]);
        }
        for (int total = 0, done = 0; total < 2 * size; total += done) {
            done = complete(way, 2 * size, places);
            for (int i = 0; i < done; i++) {
                if (places[i] < size)
                    sources[places[i]] = statuses[i].MPI_SOURCE;
            }
        }
        note(sources, (size_t)size);
        for (int other = 0; other < size; other++)
            note(in[other], 5);
        NOTE(complete(2, 2 * size, places) == MPI_UNDEFINED);
    }
}

/* Whichever way they are received, each sender's messages come in order. */
static void check_wildcards(void)
{
    int next[RANKS_MAX] = {};
    int in_order = 0;

    for (int round = 0; round < 12; round++) {
        int values[] = {3 * round, 3 * round + 1, 3 * round + 2};

        for (int i = 0; i < 3 * size; i++)
            MPI_Isend(&values[i / size], 1, MPI_INT, i % size, i / size, comm, &requests[i]);
        for (int i = 0; i < 3 * size && round % 2 == 0; i++)
            MPI_Irecv(&in[0][i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                      (MPI_Request *)in[1] + i);
        for (int i = 0; i < 3 * size; i++) {
            MPI_Message message;

            if (round % 2 == 0) {
                MPI_Wait((MPI_Request *)in[1] + i, statuses);
            } else if (round % 4 == 1) {
                MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, statuses);
                MPI_Recv(&in[0][i], 1, MPI_INT, i % 2 ? statuses->MPI_SOURCE : MPI_ANY_SOURCE,
                         MPI_ANY_TAG, comm, statuses);
            } else {
                MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
                MPI_Mrecv(&in[0][i], 1, MPI_INT, &message, statuses);
            }
            in_order +=
                in[0][i] == next[statuses->MPI_SOURCE]++ && statuses->MPI_TAG == in[0][i] % 3;
        }
        MPI_Waitall(3 * size, requests, statuses);
        MPI_Barrier(comm);
    }
    NOTE(in_order);
    /* The wildcard that was posted first has the first message. */
    MPI_Irecv(&in[0][0], 1, MPI_INT, MPI_ANY_SOURCE, 5, comm, &requests[0]);
    MPI_Irecv(&in[0][1], 1, MPI_INT, left, 5, comm, &requests[1]);
    MPI_Send(&(int){1}, 1, MPI_INT, right, 5, comm);
    MPI_Send(&(int){2}, 1, MPI_INT, right, 5, comm);
    MPI_Waitall(2, requests, statuses);
    note(in[0], 2);
}

/* A transfer that has started completes while its rank is blocked in something else. */
static void check_progress(void)
{
    MPI_Comm host;

    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    for (int sender = 0; sender < size; sender++) {
        int next = (sender + 1) % size;

        requests[0] = MPI_REQUEST_NULL;
        if (rank == next)
            MPI_Irecv(in[0], LONG, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
        if (rank == sender)
            MPI_Ssend(fill(out, LONG, 0), LONG, MPI_INT, next, 0, comm);
        MPI_Barrier(comm);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    for (int pass = 0; pass < 2; pass++) {
        requests[0] = MPI_REQUEST_NULL;
        if (rank % 2 == pass)
            MPI_Irecv(in[1], LONG, MPI_INT, pass ? MPI_ANY_SOURCE : left, 1, comm, &requests[0]);
        if (right % 2 == pass)
            MPI_Ssend(fill(out, LONG, 1), LONG, MPI_INT, right, 1, comm);
        MPI_Barrier(host);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    /* Ranks 1 and 2 share a client in some mixes: 2 waits natively for 1, and 1 for rank 0. */
    MPI_Comm_free(&host);
    MPI_Comm_split(comm, rank == 1 || rank == 2 ? 0 : MPI_UNDEFINED, 0, &host);
    for (int i = 0; i < 3 && rank == 2; i++)
        MPI_Irecv(in[2 + i], LONG, MPI_INT, i == 1 ? 0 : MPI_ANY_SOURCE, 2, comm, &requests[i]);
    for (int i = 0; i < 3 && rank == 0; i++)
        MPI_Ssend(fill(out, LONG, i), i == 1 ? 1 : LONG, MPI_INT, 2, 2, comm);
    if (rank < 2)
        MPI_Sendrecv(nullptr, 0, MPI_INT, !rank, 3, nullptr, 0, MPI_INT, !rank, 3, comm, statuses);
    if (host != MPI_COMM_NULL) {
        MPI_Barrier(host);
        MPI_Comm_free(&host);
    }
    MPI_Waitall(rank == 2 ? 3 : 0, requests, statuses);
    for (int i = 0; i < (rank == 2 ? 5 : 2); i++)
        note(in[i], i == 3 ? 1 : LONG);
}

static void check_oddities(void)
{
    int flag = 0;

    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in[0], 1, MPI_INT, i ? MPI_ANY_SOURCE : left, 9, comm, &requests[0]);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], statuses);
        MPI_Test_cancelled(statuses, &flag);
        NOTE(flag);
    }
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in[0], 1, MPI_INT, MPI_PROC_NULL, 0, comm,
                 statuses);
    NOTE(statuses->MPI_SOURCE == MPI_PROC_NULL, statuses->MPI_TAG == MPI_ANY_TAG);
    MPI_Sendrecv_replace(fill(out, LONG, 0), LONG, MPI_INT, right, 3, left, 3, comm, statuses);
    note(out, LONG);
    note_status(statuses, MPI_INT);
    MPI_Isend(out, 7, MPI_INT, right, 4, comm, &requests[0]);
    MPI_Request_free(&requests[0]);
    for (flag = 0; !flag;)
        MPI_Iprobe(left, 4, comm, &flag, statuses);
    note_status(statuses, MPI_INT);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Recv(in[0], 2, MPI_INT, left, 4, comm, statuses), &flag);
    NOTE(flag == MPI_ERR_TRUNCATE);
    MPI_Error_class(MPI_Send(out, 1, MPI_INT, size, 0, comm), &flag);
    NOTE(flag == MPI_ERR_RANK);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

/* Requests that outlive their communicator, of a basic type that has padding. */
static void check_leftovers(void)
{
    struct {
        double value;
        int place;
    } sent[] = {{rank, 1}, {rank, 2}}, got[2];
    MPI_Comm fleeting;

    MPI_Comm_dup(comm, &fleeting);
    MPI_Recv_init(got, 2, MPI_DOUBLE_INT, MPI_ANY_SOURCE, 5, fleeting, &requests[0]);
    MPI_Send_init(sent, 2, MPI_DOUBLE_INT, right, 5, fleeting, &requests[1]);
    MPI_Comm_free(&fleeting);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    NOTE((int)got[0].value, got[0].place, (int)got[1].value, got[1].place, statuses->MPI_SOURCE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void check_types(void)
{
    MPI_Datatype types[4];
    MPI_Aint address = 0;

    MPI_Type_vector(LONG / 4, 2, 3, MPI_INT, &types[0]);
    MPI_Type_indexed(2, (const int[]){2, 3}, (const int[]){3, 0}, MPI_INT, &types[1]);
    MPI_Get_address(out + 9, &address);
    MPI_Type_create_struct(1, (const int[]){4}, &address, (const MPI_Datatype[]){MPI_INT},
                           &types[2]);
    MPI_Type_contiguous(3, MPI_INT, &types[3]);
    for (int i = 0; i < 4; i++)
        MPI_Type_commit(&types[i]);
    for (int i = 0; i < 4; i++) {
        MPI_Datatype fleeting;

        memset(in[0], 0, sizeof(in[0]));
        MPI_Type_dup(types[0], &fleeting);
        MPI_Irecv(in[0], 1, fleeting, i % 2 ? MPI_ANY_SOURCE : left, i, comm, &requests[0]);
        MPI_Type_free(&fleeting);
        fill(out, LONG, i);
        MPI_Send(i == 2 ? MPI_BOTTOM : out, 1, types[i], right, i, comm);
        MPI_Wait(&requests[0], statuses);
        note(in[0], LONG);
        note_status(statuses, types[0]);
    }
    for (int i = 0; i < 4; i++)
        MPI_Type_free(&types[i]);
}

const struct check message_checks[] = {
    {"modes", check_modes},         {"persistent", check_persistent}, {"families", check_families},
    {"wildcards", check_wildcards}, {"progress", check_progress},     {"oddities", check_oddities},
    {"types", check_types},         {"leftovers", check_leftovers},   {}};
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
