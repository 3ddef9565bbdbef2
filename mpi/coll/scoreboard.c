#include "mpi/coll/scoreboard.h"

#include "common/must.h"
#include "common/table.h"
#include "common/text.h"
#include "mpi/coll/stopwatch.h"

#include <string.h>
#include <sys/param.h>

enum {
    TOTAL = STOPWATCH_PHASES,
    LINES
};

struct score {
    uint32_t us;
    uint32_t node; /* in the roster */
};

struct scoreboard {
    struct tree *tree;
    void (*print)(const char *line);
    uint32_t count;
    struct score *scores[LINES];
};

static const char *const phases[LINES][2] = {
    [STOPWATCH_JOINED] = {"join", "the node's agent joins the tree"},
    [STOPWATCH_LAUNCHED] = {"launch", "Slurm starts the tasks"},
    [STOPWATCH_CALLED] = {"load", "the programs load, up to PMI's or PMIx's init"},
    [STOPWATCH_PREPARED] = {"prepare", "they get ready for their first exchange"},
    [STOPWATCH_EXCHANGED] = {"exchange", "it completes, once the slowest node is in it"},
    [TOTAL] = {"total", ""},
};

static void print_table(struct scoreboard *board)
{
    static const struct table_column columns[] = {
        {"PHASE", "phase", TABLE_TEXT},         {"MEDIAN-MS", "median", TABLE_COUNT},
        {"SLOWEST-MS", "slowest", TABLE_COUNT}, {"ON", "node", TABLE_TEXT},
        {"UNTIL", "until", TABLE_TEXT},         {},
    };
    struct table table = table_create(columns);

    for (size_t line = 0; line < LINES; line++) {
        struct score *scores = board->scores[line];

        qsort(scores, board->count, sizeof(*scores), text_compare_ranks);

        const struct score *slowest = &scores[board->count - 1];
        const struct score *median = &scores[(board->count - 1) / 2];
        json_t *row = json_pack("{ss sf sf ss ss}", "phase", phases[line][0], "median",
                                median->us / 1e3, "slowest", slowest->us / 1e3, "node",
                                roster_node(tree_roster(board->tree), slowest->node)->name, "until",
                                phases[line][1]);

        table_add(&table, row, nullptr);
        json_decref(row);
    }

    char *text = table_finish(&table);

    for (char *rest = text; rest;)
        board->print(strsep(&rest, "\n"));
    free(text);
}

static bool on_times(void *arg, int, struct reader *body)
{
    struct scoreboard *board = arg;
    const struct roster_seat *seat = roster_find(tree_roster(board->tree), reader_u32(body));
    uint64_t total_us = 0;

    if (!seat || board->count == tree_shape(board->tree)->nodes)
        return false;
    for (size_t line = 0; line < LINES; line++) {
        uint32_t us = line == TOTAL ? (uint32_t)MIN(total_us, UINT32_MAX) : reader_u32(body);

        board->scores[line][board->count] = (struct score){us, seat->node};
        total_us += us;
    }
    if (++board->count == tree_shape(board->tree)->nodes)
        print_table(board);
    return reader_finished(body);
}

struct scoreboard *scoreboard_create(struct tree *tree, void (*print)(const char *line))
{
    struct scoreboard *board = must_allocate(1, sizeof(*board));

    *board = (struct scoreboard){.tree = tree, .print = print};
    for (size_t line = 0; line < LINES; line++)
        board->scores[line] = must_allocate(tree_shape(tree)->nodes, sizeof(struct score));
    tree_subscribe(tree, MESSAGE_TIMES, on_times, board);
    return board;
}

void scoreboard_destroy(struct scoreboard *board)
{
    for (size_t line = 0; board && line < LINES; line++)
        free(board->scores[line]);
    free(board);
}
