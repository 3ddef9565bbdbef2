/* libpmgr_collective: constants and helpers for ranks and launchers alike. */
#ifndef PMGR_COLLECTIVE_COMMON_H
#define PMGR_COLLECTIVE_COMMON_H

/* Programs written for other implementations count on getting these from here. */
#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The protocol's version. */
#define PMGR_COLLECTIVE 8

#define PMGR_SUCCESS 0
#define PMGR_FAILURE 1

/* Operations on the wire. */
#define PMGR_OPEN 0
#define PMGR_CLOSE 1
#define PMGR_ABORT 2
#define PMGR_BARRIER 3
#define PMGR_BCAST 4
#define PMGR_GATHER 5
#define PMGR_SCATTER 6
#define PMGR_ALLGATHER 7
#define PMGR_ALLTOALL 8

/* What pmgr_read_fd returns at end of file. */
#define PMGR_ERR_POLL_BAD_READ (-8)

/* This process's rank; -3 before pmgr_init, and -2 in a launcher. */
extern int pmgr_me;

/* pmgr_debug prints up to this level. pmgr_init sets it from MPIRUN_CLIENT_DEBUG. */
extern int pmgr_echo_debug;

/* Print one line on stderr. */
void pmgr_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void pmgr_debug(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* getenv. If a required variable is unset, the process exits with status 1. */
#define ENV_REQUIRED 0
#define ENV_OPTIONAL 1
char *pmgr_getenv(const char *name, int type);

/* malloc. Without memory, the process names what it was for and exits with status 1. */
void *pmgr_malloc(size_t size, const char *what);

/* Free a pointer and set it to NULL. A plain block, as some callers leave the semicolon out. */
#define pmgr_free(pointer)                                                                         \
    {                                                                                              \
        free((void *)(pointer));                                                                   \
        (pointer) = NULL;                                                                          \
    }

void pmgr_gettimeofday(struct timeval *now);
double pmgr_getsecs(const struct timeval *later, const struct timeval *earlier);

/* Move exactly size bytes. They return size, or a negative number. */
int pmgr_read_fd(int fd, void *buffer, int size);
int pmgr_write_fd(int fd, const void *buffer, int size);

#ifdef __cplusplus
}
#endif

#endif
