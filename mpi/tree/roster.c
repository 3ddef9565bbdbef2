#include "mpi/tree/roster.h"

#include "common/must.h"
#include "common/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct roster {
    struct roster_node *nodes;
    uint32_t node_count;
    uint32_t node_capacity;
    uint32_t rank_count;
    struct roster_seat *seats; /* sorted by rank; made by the first look-up after a change */
};

struct roster *roster_create(void)
{
    return must_allocate(1, sizeof(struct roster));
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    for (uint32_t i = 0; i < roster->node_count; i++) {
        free((void *)roster->nodes[i].name);
        free((void *)roster->nodes[i].ranks);
    }
    free(roster->nodes);
    free(roster->seats);
    free(roster);
}

static uint32_t *copy_ranks(const uint32_t *ranks, uint32_t count)
{
    return memcpy(must_allocate(count, sizeof(*ranks)), ranks, count * sizeof(*ranks));
}

void roster_add(struct roster *roster, const struct roster_node *node)
{
    if (roster->node_count == roster->node_capacity) {
        roster->node_capacity = 2 * roster->node_capacity + 1;
        roster->nodes =
            must_have(reallocarray(roster->nodes, roster->node_capacity, sizeof(*roster->nodes)));
    }

    struct roster_node *copy = &roster->nodes[roster->node_count++];

    *copy = *node;
    copy->name = must_have(strdup(node->name));
    copy->ranks = copy_ranks(node->ranks, node->rank_count);
    roster->rank_count += node->rank_count;
    free(roster->seats);
    roster->seats = NULL;
}

uint32_t roster_node_count(const struct roster *roster)
{
    return roster->node_count;
}

uint32_t roster_rank_count(const struct roster *roster)
{
    return roster->rank_count;
}

const struct roster_node *roster_node(const struct roster *roster, uint32_t index)
{
    return &roster->nodes[index];
}

static void sort_seats(struct roster *roster)
{
    struct roster_seat *seat = must_allocate(roster->rank_count, sizeof(*seat));

    roster->seats = seat;
    for (uint32_t node = 0; node < roster->node_count; node++) {
        for (uint32_t local = 0; local < roster->nodes[node].rank_count; local++)
            *seat++ = (struct roster_seat){roster->nodes[node].ranks[local], node, local};
    }
    qsort(roster->seats, roster->rank_count, sizeof(*seat), text_compare_ranks);
}

const struct roster_seat *roster_find(struct roster *roster, uint32_t rank)
{
    if (!roster->seats)
        sort_seats(roster);
    /* At the top of the tree every rank is present, and so sits at its own index. */
    if (rank < roster->rank_count && roster->seats[rank].rank == rank)
        return &roster->seats[rank];
    return bsearch(&rank, roster->seats, roster->rank_count, sizeof(*roster->seats),
                   text_compare_ranks);
}

struct roster_label roster_label(struct roster *roster, uint32_t rank)
{
    const struct roster_seat *seat = roster_find(roster, rank);

    return roster_label_ranks(seat ? roster->nodes[seat->node].name : "an unknown node", &rank, 1);
}

struct roster_label roster_label_ranks(const char *node, const uint32_t *ranks, uint32_t count)
{
    struct roster_label label;
    char list[128];
    uint32_t *sorted = copy_ranks(ranks, count);

    qsort(sorted, count, sizeof(*sorted), text_compare_ranks);
    text_format_ranks(list, sizeof(list), sorted, count);
    free(sorted);
    snprintf(label.text, sizeof(label.text), "rank%s %s on %.160s", count == 1 ? "" : "s", list,
             node);
    return label;
}
