/*
 * What libpmi and libpmi2 share. Both speak PMI-2 to whatever is behind PMI_FD, and read values
 * from the node's store if that is our agent. With no launcher, the process is a world of one.
 * Calls that can fail return 0 or -1, and any thread may make them.
 */
#ifndef RIGGING_PMI_CALLER_H
#define RIGGING_PMI_CALLER_H

#include "mpi/pmi/store.h"

struct caller_identity {
    bool is_open;
    bool is_spawned;
    int rank;
    int size;
    int application;
};

/* Where a value goes. It is cut to fit. */
struct caller_value {
    char *text;
    size_t size;
    bool is_found;
    size_t length; /* before any cut */
};

const struct caller_identity *caller_identity(void);

int caller_open(void);
int caller_close(void);
[[noreturn]] void caller_abort(int code, const char *message);

int caller_put(enum store_shelf shelf, const char *key, const char *value);
int caller_fence(void);

/* job may be nullptr, for the caller's own. */
int caller_get(const char *job, const char *key, struct caller_value *value);
int caller_get_on_node(const char *key, bool wait, struct caller_value *value);
int caller_get_attribute(const char *key, struct caller_value *value);
int caller_get_job_name(struct caller_value *value);

/* Copy the next key with this prefix, without it. The cursor starts at 0. Needs the store. */
int caller_iterate(const char *prefix, uint32_t *cursor, struct caller_value *key,
                   struct caller_value *value);

/* Any other request: its keys and values, and the keys wanted from the reply. Both end in nullptr.
 */
int caller_ask(const char *command, const char *const *fields, const char *const *keys,
               struct caller_value *values);

/* Begin, add the keys to put, then each command with its arguments and info, and finish. */
void caller_spawn_begin(int commands, int keys);
void caller_spawn_add(const char *field, int index, const char *value); /* index may be -1 */
void caller_spawn_add_count(const char *field, int count);

/* errors has a place for each rank, or is nullptr. */
int caller_spawn_finish(struct caller_value *job, int *errors, int ranks);

/* Read a value such as "0,4,8". Returns how many numbers it gave. */
int caller_parse_numbers(const char *text, int *numbers, int room);

#define CALLER_LIST(...) ((const char *const[]){__VA_ARGS__, nullptr})

#endif
