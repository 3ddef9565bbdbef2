#include "mpi/coll/rollcall.h"

#include "common/loop.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum {
    ANSWER_TIMEOUT_MS = 1000, /* from the last answer */
    NODES_NAMED_MAX = 4
};

enum attendance {
    UNHEARD,
    PRESENT,
    MISSING
};

struct rollcall {
    struct tree *tree;
    struct event *deadline;
    char stall[512];     /* who waited, and in what */
    uint8_t *attendance; /* by rank; nullptr between roll calls */
    uint32_t answers;
};

/* The absent, as they will be reported. */
struct absences {
    FILE *text;
    uint32_t *scratch; /* room for every rank */
    uint32_t groups;
    uint32_t ranks_unnamed;
    bool node_silent;
};

static bool begin_group(struct absences *absences, uint32_t rank_count)
{
    if (rank_count == 0)
        return false;
    if (absences->groups++ >= NODES_NAMED_MAX) {
        absences->ranks_unnamed += rank_count;
        return false;
    }
    if (absences->groups > 1)
        fputs("; ", absences->text);
    return true;
}

static void list_node(const struct rollcall *rollcall, const struct roster_node *node,
                      struct absences *absences)
{
    bool silent = rollcall->attendance[node->ranks[0]] == UNHEARD;
    uint32_t count = 0;

    for (uint32_t local = 0; local < node->rank_count; local++) {
        if (rollcall->attendance[node->ranks[local]] != PRESENT)
            absences->scratch[count++] = node->ranks[local];
    }
    absences->node_silent |= silent;
    if (begin_group(absences, count))
        fprintf(absences->text, "%s%s",
                roster_label_ranks(node->name, absences->scratch, count).text,
                silent ? ", whose agent does not answer" : "");
}

static void list_absent(const struct rollcall *rollcall, struct absences *absences)
{
    struct roster *roster = tree_roster(rollcall->tree);
    uint32_t count = 0;

    for (uint32_t rank = 0; rank < tree_shape(rollcall->tree)->ranks; rank++) {
        if (!roster_find(roster, rank))
            absences->scratch[count++] = rank;
    }
    if (begin_group(absences, count))
        fputs(roster_label_ranks("nodes that have not started", absences->scratch, count).text,
              absences->text);
    for (uint32_t rank = 0; rank < tree_shape(rollcall->tree)->ranks; rank++) {
        const struct roster_seat *seat = roster_find(roster, rank);

        if (seat && seat->local == 0)
            list_node(rollcall, roster_node(roster, seat->node), absences);
    }
    if (absences->ranks_unnamed > 0)
        fprintf(absences->text, "; and %u more on %u other nodes", absences->ranks_unnamed,
                absences->groups - NODES_NAMED_MAX);
}

static void conclude(int, short, void *arg)
{
    struct rollcall *rollcall = arg;
    char names[ERROR_TEXT_MAX] = "";
    struct absences absences = {
        .text = must_have(fmemopen(names, sizeof(names), "w")),
        .scratch = must_allocate(tree_shape(rollcall->tree)->ranks, sizeof(uint32_t)),
    };

    list_absent(rollcall, &absences);
    fclose(absences.text);
    free(absences.scratch);
    free(rollcall->attendance);
    rollcall->attendance = nullptr;
    /* If nobody is absent, the last rank came just in time. */
    if (absences.groups > 0)
        tree_fail(rollcall->tree, absences.node_silent ? FAILURE_LOST : FAILURE_CAUSE, 1,
                  "timed out: %s for %s. Find what holds them up, or allow longer with "
                  "--mpi-timeout",
                  rollcall->stall, names);
}

static bool on_stalled(void *arg, int, struct reader *body)
{
    struct rollcall *rollcall = arg;
    uint32_t number = reader_u32(body);
    const char *text = reader_string(body);

    if (!reader_finished(body))
        return false;
    if (rollcall->attendance || tree_is_ending(rollcall->tree))
        return true;

    struct buffer *call = buffer_create();

    snprintf(rollcall->stall, sizeof(rollcall->stall), "%s", text);
    rollcall->attendance = must_allocate(tree_shape(rollcall->tree)->ranks, 1);
    rollcall->answers = 0;
    timer_start(rollcall->deadline, ANSWER_TIMEOUT_MS);
    buffer_put_u32(call, number);
    tree_send_down(rollcall->tree, MESSAGE_ROLLCALL, call);
    buffer_release(call);
    return true;
}

static bool on_answer(void *arg, int, struct reader *body)
{
    struct rollcall *rollcall = arg;
    const struct shape *shape = tree_shape(rollcall->tree);
    struct roster *roster = tree_roster(rollcall->tree);
    const struct roster_seat *seat = roster_find(roster, reader_u32(body));

    if (!seat || body->overrun)
        return false;
    if (!rollcall->attendance)
        return true;

    const struct roster_node *node = roster_node(roster, seat->node);

    for (uint32_t local = 0; local < node->rank_count; local++)
        rollcall->attendance[node->ranks[local]] = PRESENT;
    while (body->left > 0) {
        uint32_t rank = reader_u32(body);

        if (body->overrun || rank >= shape->ranks)
            return false;
        rollcall->attendance[rank] = MISSING;
    }
    timer_start(rollcall->deadline, ++rollcall->answers == shape->nodes ? 0 : ANSWER_TIMEOUT_MS);
    return true;
}

struct rollcall *rollcall_create(struct event_base *base, struct tree *tree)
{
    struct rollcall *rollcall = must_allocate(1, sizeof(*rollcall));

    rollcall->tree = tree;
    rollcall->deadline = timer_new(base, conclude, rollcall);
    tree_subscribe(tree, MESSAGE_STALLED, on_stalled, rollcall);
    tree_subscribe(tree, MESSAGE_ANSWER, on_answer, rollcall);
    return rollcall;
}

void rollcall_destroy(struct rollcall *rollcall)
{
    if (!rollcall)
        return;
    event_free(rollcall->deadline);
    free(rollcall->attendance);
    free(rollcall);
}
