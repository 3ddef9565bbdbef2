/*
 * An MPI program whose output depends only on its number of ranks, of which it needs at least 3.
 * Each check notes what it saw, and rank 0 prints every rank's digest of that.
 */
#ifndef RIGGING_CONFORM_H
#define RIGGING_CONFORM_H

#include <mpi.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    RANKS_MAX = 16,
    LONG = 40000 /* ints: more than a packet */
};

/* The communicator under test, and the ranks before and after this one in a ring. */
extern MPI_Comm comm;
extern int rank, size, left, right;

/* A list of these ends with one that has no name. */
struct check {
    const char *name;
    void (*run)(void);
};

extern const struct check message_checks[], collective_checks[], structure_checks[];

void note(const int *values, size_t count);
#define NOTE(...) note((const int[]){__VA_ARGS__}, COUNT(((const int[]){__VA_ARGS__})))
void note_status(const MPI_Status *status, MPI_Datatype type);

/* Values that depend on the rank and the salt. */
int *fill(int *values, size_t count, int salt);

#endif
