/*
 * IMPI's attributes of MPI_COMM_WORLD under srun --impi: how many clients and hosts there are, and
 * which are this rank's. Open MPI's mpi.h has the keys already.
 */
#ifndef RIGGING_MPI_H
#define RIGGING_MPI_H

#include <mpi.h>

#ifndef OPEN_MPI
#define IMPI_CLIENT_SIZE 0x494d5000
#define IMPI_CLIENT_COLOR 0x494d5001
#define IMPI_HOST_SIZE 0x494d5002
#define IMPI_HOST_COLOR 0x494d5003
#endif

#endif
