#include "mpi/contain/report.h"

#include "common/array.h"
#include "common/must.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    WHOLE_TABLE_MAX = 128, /* ranks; a larger step shows only those that stand out */
    SHOWN_MAX = 32,
    PEERS_MIN = 3, /* fewer ranks have no norm to stray from */
};

static const struct table_column accounts[] = {REPORT_ACCOUNTS};

enum {
    ACCOUNTS = ARRAY_LENGTH(accounts)
};

static const struct table_column columns[] = {
    {"RANK", "rank", TABLE_COUNT},
    {"NODE", "node", TABLE_TEXT},
    {"STATE", "state", TABLE_TEXT},
    {"EXIT", "exit_code", TABLE_COUNT},
    REPORT_ACCOUNTS,
    {"OUTLIER", "outlier", TABLE_TEXT},
    {},
};

struct spread {
    double min;
    double median;
    double max;
    double total;
};

struct standing {
    uint32_t rank;
    double oddity; /* 0 for a rank that is like the others */
};

struct report {
    char *const *rows;
    uint32_t count; /* of the rows that came */
    struct standing *standings;
    double (*values)[ACCOUNTS]; /* by rank */
    struct spread spreads[ACCOUNTS];
};

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int compare_oddity(const void *a, const void *b)
{
    const struct standing *left = a;
    const struct standing *right = b;
    int order = compare_values(&right->oddity, &left->oddity);

    return order ? order : (left->rank > right->rank) - (left->rank < right->rank);
}

static void measure_spread(struct report *report, size_t account)
{
    double *sorted = must_allocate(report->count, sizeof(*sorted));
    struct spread *spread = &report->spreads[account];

    for (uint32_t i = 0; i < report->count; i++) {
        sorted[i] = report->values[report->standings[i].rank][account];
        spread->total += sorted[i];
    }
    qsort(sorted, report->count, sizeof(*sorted), compare_values);
    spread->min = sorted[0];
    spread->median = sorted[(report->count - 1) / 2];
    spread->max = sorted[report->count - 1];
    free(sorted);
}

/* Differences below this are noise, whatever their ratio. */
static double noise_of(const struct table_column *account)
{
    if (account->unit == TABLE_COUNT)
        return strstr(account->key, "_ops") ? 1000 : 4;
    return account->unit == TABLE_SECONDS ? 0.25 : 16 << 20;
}

/* How many times above or below the median, if that is at least twice; else 0. */
static double oddity_of(const struct report *report, uint32_t rank, size_t account)
{
    double high = MAX(report->values[rank][account], report->spreads[account].median);
    double low = MIN(report->values[rank][account], report->spreads[account].median);
    double noise = noise_of(&accounts[account]);

    if (report->count < PEERS_MIN || high < 2 * low || high - low < noise)
        return 0;
    return high / MAX(low, noise / 2);
}

static void read_rows(struct report *report, uint32_t rank_count)
{
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        json_t *row = report->rows[rank] ? json_loads(report->rows[rank], 0, nullptr) : nullptr;

        if (!row)
            continue;
        for (size_t account = 0; account < ACCOUNTS; account++)
            report->values[rank][account] =
                json_number_value(json_object_get(row, accounts[account].key));

        const char *state = json_string_value(json_object_get(row, "state"));

        report->standings[report->count++] =
            (struct standing){rank, state && strcmp(state, "failed") == 0 ? 1e30 : 0};
        json_decref(row);
    }
    for (size_t account = 0; account < ACCOUNTS && report->count > 0; account++) {
        measure_spread(report, account);
        for (struct standing *it = report->standings; it < report->standings + report->count; it++)
            it->oddity += oddity_of(report, it->rank, account);
    }
}

static void add_rank(const struct report *report, struct table *table, uint32_t rank)
{
    json_t *row = must_have(json_loads(report->rows[rank], 0, nullptr));
    char marks[256] = "";
    size_t used = 0;

    for (size_t account = 0; account < ACCOUNTS; account++) {
        if (oddity_of(report, rank, account) > 0)
            used += (size_t)snprintf(
                marks + used, sizeof(marks) - used, "%s%s%c", used ? " " : "* ",
                accounts[account].heading,
                report->values[rank][account] > report->spreads[account].median ? '+' : '-');
    }
    json_object_set_new(row, "outlier", json_string(marks));
    table_add(table, row, nullptr);
    json_decref(row);
}

static void add_summary(const struct report *report, struct table *table)
{
    static const char *const names[] = {"min", "median", "max", "total"};

    for (size_t line = 0; line < ARRAY_LENGTH(names); line++) {
        json_t *row = must_have(json_pack("{ss ss}", "rank", names[line], "outlier", ""));

        for (size_t account = 0; account < ACCOUNTS; account++) {
            const struct spread *spread = &report->spreads[account];
            const double figures[] = {spread->min, spread->median, spread->max, spread->total};

            json_object_set_new(row, accounts[account].key, json_real(figures[line]));
        }
        table_add(table, row, nullptr);
        json_decref(row);
    }
}

char *report_write(char *const *rows, uint32_t count)
{
    struct report report = {.rows = rows};
    struct table table = table_create(columns);
    uint32_t odd_count = 0;
    char *text = nullptr;
    size_t length = 0;
    FILE *out = must_have(open_memstream(&text, &length));

    report.standings = must_allocate(count, sizeof(*report.standings));
    report.values = must_allocate(count, sizeof(*report.values));
    read_rows(&report, count);
    for (uint32_t i = 0; i < report.count; i++)
        odd_count += report.standings[i].oddity > 0;

    bool is_whole = count <= WHOLE_TABLE_MAX;
    uint32_t shown = is_whole ? report.count : MIN(odd_count, (uint32_t)SHOWN_MAX);

    if (!is_whole)
        qsort(report.standings, report.count, sizeof(*report.standings), compare_oddity);
    for (uint32_t i = 0; i < shown; i++)
        add_rank(&report, &table, report.standings[i].rank);
    if (report.count > 1)
        add_summary(&report, &table);

    char *lines = table_finish(&table);

    fputs(lines, out);
    if (!is_whole)
        fprintf(out, "\n%u ranks, of which %u failed or are outliers; %u shown", count, odd_count,
                shown);
    if (report.count < count)
        fprintf(out, "\nThe accounts of %u ranks never came", count - report.count);
    fclose(out);
    free(lines);
    free(report.values);
    free(report.standings);
    return text;
}
