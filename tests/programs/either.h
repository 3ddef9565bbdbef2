/* One program for both sides of a world: on librigging_impi, or with -DEITHER_MPI on an MPI. */
#ifndef RIGGING_EITHER_H
#define RIGGING_EITHER_H

#include <stdio.h>
#include <stdlib.h>

#ifdef EITHER_MPI
#include <mpi.h>

static inline void either_init(int *argc, char ***argv, int *rank, int *size)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
}

static inline void either_send(void *bytes, int length, int to, int tag, int is_synchronous)
{
    (is_synchronous ? MPI_Ssend : MPI_Send)(bytes, length, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

static inline int either_recv(void *buffer, int size, int from, int tag)
{
    MPI_Status status;

    MPI_Recv(buffer, size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
}

static inline void either_finalize(void)
{
    MPI_Finalize();
}
#else
#include "mpi/impi/client/rigging_impi.h"

static inline void either_check(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", impi_error());
        exit(EXIT_FAILURE);
    }
}

static inline void either_init(const int *, char ***, int *rank, int *size)
{
    either_check(impi_init());
    *rank = impi_rank();
    *size = impi_size();
}

static inline void either_send(void *bytes, int length, int to, int tag, int is_synchronous)
{
    either_check((is_synchronous ? impi_ssend : impi_send)(bytes, (size_t)length, to, tag, 0));
}

static inline int either_recv(void *buffer, int size, int from, int tag)
{
    struct impi_status status;

    either_check(impi_recv(buffer, (size_t)size, from, tag, 0, &status));
    return (int)status.length;
}

static inline void either_finalize(void)
{
    either_check(impi_finalize());
}
#endif

#endif
