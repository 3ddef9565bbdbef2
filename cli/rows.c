#include "cli/rows.h"

#include "common/array.h"
#include "common/must.h"
#include "common/text.h"

#include <err.h>
#include <string.h>

enum {
    ERRORS_MAX = 8
};

struct place {
    uint32_t keys[3]; /* job, step and rank */
    json_t *row;
};

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a;
    const struct place *right = b;
    int order = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(left->keys) && order == 0; i++)
        order = text_compare_ranks(&left->keys[i], &right->keys[i]);
    return order;
}

static struct place *sort(const json_t *rows)
{
    static const char *const names[] = {"job", "step", "rank"};
    struct place *places = must_allocate(json_array_size(rows), sizeof(*places));

    for (size_t i = 0; i < json_array_size(rows); i++) {
        places[i].row = json_array_get(rows, i);
        for (size_t key = 0; key < ARRAY_LENGTH(names); key++)
            places[i].keys[key] =
                (uint32_t)json_integer_value(json_object_get(places[i].row, names[key]));
    }
    qsort(places, json_array_size(rows), sizeof(*places), compare_places);
    return places;
}

static int tell_errors(const struct place *places, size_t count)
{
    size_t errors = 0;

    for (const struct place *it = places; it < places + count; it++) {
        const char *error = json_string_value(json_object_get(it->row, "error"));
        const char *node = json_string_value(json_object_get(it->row, "node"));
        struct error line;
        char shown[sizeof(line.text)];

        if (!error || errors++ >= ERRORS_MAX)
            continue;
        error_set(&line, "step %u.%u, rank %u on %s: %s", it->keys[0], it->keys[1], it->keys[2],
                  node ? node : "?", error);
        text_escape(shown, sizeof(shown), line.text, strlen(line.text));
        warnx("%s", shown);
    }
    if (errors > ERRORS_MAX)
        warnx("and so on, for %zu more ranks", errors - ERRORS_MAX);
    return errors > 0 ? -1 : 0;
}

static void print_json(const struct place *places, size_t count)
{
    fputs("{\"ranks\": [", stdout);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n" : "\n", stdout);
        json_dumpf(places[i].row, stdout, JSON_REAL_PRECISION(13) | JSON_ENSURE_ASCII);
    }
    puts("\n]}");
}

static void print_table(const struct place *places, size_t count, const struct errand *errand)
{
    struct table table = table_create(errand->columns);

    for (const struct place *it = places; it < places + count; it++) {
        json_object_set_new(it->row, "job_step", json_sprintf("%u.%u", it->keys[0], it->keys[1]));
        if (errand->add_row)
            errand->add_row(&table, it->row);
        else
            table_add(&table, it->row, nullptr);
    }

    char *lines = table_finish(&table);

    puts(lines);
    free(lines);
}

int rows_show(json_t *rows, const struct errand *errand)
{
    size_t count = json_array_size(rows);
    struct place *places = sort(rows);
    int result = tell_errors(places, count);

    if (errand->json)
        print_json(places, count);
    else if (errand->columns && count > 0)
        print_table(places, count, errand);
    free(places);
    return result;
}
