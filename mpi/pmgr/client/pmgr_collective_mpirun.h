/* libpmgr_collective, for a launcher of your own. */
#ifndef PMGR_COLLECTIVE_MPIRUN_H
#define PMGR_COLLECTIVE_MPIRUN_H

#include "pmgr_collective_common.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Serve collectives on connected sockets, in rank order, whose hellos have been read. Once all the
 * ranks have closed, it closes the sockets and returns PMGR_SUCCESS. On an error it prints the
 * cause and returns PMGR_FAILURE with the sockets open: kill the ranks before closing them.
 */
int pmgr_processops(const int *fds, int ranks);

#ifdef __cplusplus
}
#endif

#endif
