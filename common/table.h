/* Aligned tables of JSON objects: a line for each object, and a column for each key. */
#ifndef RIGGING_TABLE_H
#define RIGGING_TABLE_H

#include <jansson.h>
#include <libsmartcols.h>

enum table_unit {
    TABLE_TEXT,
    TABLE_TREE, /* text, beneath the parent line's */
    TABLE_COUNT,
    TABLE_BYTES,
    TABLE_SECONDS
};

/* A list of these ends with one that has no heading. */
struct table_column {
    const char *heading;
    const char *key;
    enum table_unit unit;
};

struct table {
    struct libscols_table *cells;
    const struct table_column *columns;
};

/* Any bytes, as a JSON string. */
json_t *table_string(const char *text);

struct table table_create(const struct table_column *columns);

/* A key that the object lacks shows as "-". parent is nullptr, or a line of a table with a tree. */
struct libscols_line *table_add(struct table *table, const json_t *object,
                                struct libscols_line *parent);

/* Destroy the table, and return its lines for the caller to free. The last has no newline. */
char *table_finish(struct table *table);

#endif
