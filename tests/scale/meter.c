/* The linker's --wrap brings our own code's allocations here; those inside libraries are not seen.
 */
#include "tests/scale/host.h"

#include <malloc.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/param.h>

void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void real_free(void *block) __asm__("__real_free");

void *meter_malloc(size_t size) __asm__("__wrap_malloc");
void *meter_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *meter_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void *meter_reallocarray(void *block, size_t count, size_t size) __asm__("__wrap_reallocarray");
char *meter_strdup(const char *text) __asm__("__wrap_strdup");
void meter_free(void *block) __asm__("__wrap_free");

static struct host *current;

struct host *meter_current(void)
{
    return current;
}

struct host *meter_switch(struct host *host)
{
    struct host *last = current;

    current = host;
    return last;
}

void meter_hold(struct host *host, int64_t bytes)
{
    if (!host)
        return;
    host->heap += bytes;
    if (bytes > 0) {
        host->tally.allocated += (uint64_t)bytes;
        host->tally.heap = (uint64_t)MAX((int64_t)host->tally.heap, host->heap);
    }
}

static void *take(void *block)
{
    meter_hold(current, (int64_t)malloc_usable_size(block));
    return block;
}

void *meter_realloc(void *block, size_t size)
{
    meter_hold(current, -(int64_t)malloc_usable_size(block));
    return take(real_realloc(block, size));
}

void *meter_malloc(size_t size)
{
    return meter_realloc(nullptr, size);
}

void *meter_calloc(size_t count, size_t size)
{
    return take(real_calloc(count, size));
}

void *meter_reallocarray(void *block, size_t count, size_t size)
{
    size_t total = 0;

    return ckd_mul(&total, count, size) ? nullptr : meter_realloc(block, total);
}

char *meter_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = meter_malloc(size);

    return copy ? memcpy(copy, text, size) : nullptr;
}

void meter_free(void *block)
{
    meter_hold(current, -(int64_t)malloc_usable_size(block));
    real_free(block);
}
