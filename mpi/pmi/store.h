/*
 * A node's keys and values, in shared memory. One process writes it, and any number read it without
 * a lock: records and hash tables are only ever appended, and come into view by one atomic store.
 * Safe in a rank.
 */
#ifndef RIGGING_PMI_STORE_H
#define RIGGING_PMI_STORE_H

#include <stddef.h>
#include <stdint.h>

enum {
    STORE_BYTES_MAX = 1 << 30
};

/* Each has keys of its own. */
enum store_shelf {
    STORE_STEP = 's',
    STORE_NODE = 'n'
};

struct store {
    int fd;
    char *bytes; /* nullptr unless it is open */
    size_t mapped;
};

/* These return 0, or -1 with errno. The descriptor gives others only the right to read. */
int store_create(struct store *store);
int store_open(struct store *store, int fd);
void store_close(struct store *store);

/* Returns -1 if it is full. */
int store_put(struct store *store, enum store_shelf shelf, const char *key, const char *value);

/* nullptr if it is not there. Texts last until the next call, which may move a reader's mapping. */
const char *store_get(struct store *store, enum store_shelf shelf, const char *key);

/* The next key, followed in memory by its value, or nullptr. The cursor starts at 0. */
const char *store_next(struct store *store, enum store_shelf shelf, uint32_t *cursor);

#endif
