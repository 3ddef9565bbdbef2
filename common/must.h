/*
 * Allocation for processes of our own, whose death costs one step and is reported by a neighbour.
 * Never use these in code that Slurm or a rank loads.
 */
#ifndef RIGGING_MUST_H
#define RIGGING_MUST_H

#include <stdlib.h>

[[gnu::returns_nonnull]] static inline void *must_have(void *allocated)
{
    if (!allocated)
        abort();
    return allocated;
}

static inline void must_succeed(int status)
{
    if (status < 0)
        abort();
}

/* Zeroed memory; a count of 0 is allowed. */
static inline void *must_allocate(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size));
}

/* Room for one more, in an array that only this has allocated. It doubles at each power of two. */
static inline void *must_grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : must_have(reallocarray(array, 2 * count + 1, size));
}

#endif
