/*
 * IMPI's attributes of MPI_COMM_WORLD under srun --impi: how many clients and hosts there are, and
 * which are this rank's. Before Open MPI 5, its mpi.h has the keys already.
 */
#ifndef RIGGING_MPI_H
#define RIGGING_MPI_H

#include <mpi.h>

#define RIGGING_IMPI_KEYS 0x494d5000

#if !defined(OPEN_MPI) || OMPI_MAJOR_VERSION >= 5
#define IMPI_CLIENT_SIZE RIGGING_IMPI_KEYS
#define IMPI_CLIENT_COLOR (RIGGING_IMPI_KEYS + 1)
#define IMPI_HOST_SIZE (RIGGING_IMPI_KEYS + 2)
#define IMPI_HOST_COLOR (RIGGING_IMPI_KEYS + 3)
#endif

#endif
