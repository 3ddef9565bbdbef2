#include "mpi/world/layout.h"

#include "common/must.h"
#include "common/text.h"
#include "mpi/tree/runs.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define NOWHERE UINT32_MAX

void layout_put_seat(struct buffer *seats, const struct layout_node *node)
{
    buffer_put_string(seats, node->name);
    buffer_put_u32(seats, node->part);
    buffer_put_u32(seats, node->applications);
    buffer_put_u32(seats, node->universe);
    buffer_put_u32(seats, node->rank_count);
    runs_put(seats, node->ranks, node->rank_count);
}

static bool read_seat(struct reader *seats, struct layout_node *node, uint32_t *ranks,
                      uint32_t room)
{
    node->name = reader_string(seats);
    node->part = reader_u32(seats);
    node->applications = reader_u32(seats);
    node->universe = reader_u32(seats);
    node->rank_count = reader_u32(seats);
    node->ranks = ranks;
    return node->rank_count > 0 && node->rank_count <= room &&
           runs_read(seats, ranks, node->rank_count);
}

static int compare_nodes(const void *a, const void *b)
{
    return text_compare_ranks(((const struct layout_node *)a)->ranks,
                              ((const struct layout_node *)b)->ranks);
}

/* A part's ranks follow those of the part before, so its nodes do too. */
static bool index_nodes(struct layout *layout)
{
    qsort(layout->nodes, layout->node_count, sizeof(*layout->nodes), compare_nodes);
    memset(layout->node_of, UINT8_MAX, layout->ranks * sizeof(*layout->node_of));
    for (uint32_t index = 0; index < layout->node_count; index++) {
        struct layout_node *node = &layout->nodes[index];

        node->first_application = index > 0 && node->part == node[-1].part
                                      ? node[-1].first_application
                                      : layout->applications;
        layout->applications =
            MAX(layout->applications, node->first_application + node->applications);
        layout->universe = MAX(layout->universe, node->universe);
        for (const uint32_t *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
            if (*rank >= layout->ranks || layout->node_of[*rank] != NOWHERE)
                return false;
            layout->node_of[*rank] = index;
        }
    }
    return true;
}

struct layout *layout_decode(struct reader seats, uint32_t ranks)
{
    struct layout *layout = must_allocate(1, sizeof(*layout));
    uint32_t seated = 0;

    layout->ranks = layout->universe = ranks;
    layout->node_of = must_allocate(ranks, sizeof(uint32_t));
    layout->rank_lists = must_allocate(ranks, sizeof(uint32_t));
    layout->nodes = must_allocate(seats.left / (7 * sizeof(uint32_t)) + 1, sizeof(*layout->nodes));
    while (seats.left > 0 && read_seat(&seats, &layout->nodes[layout->node_count],
                                       layout->rank_lists + seated, ranks - seated))
        seated += layout->nodes[layout->node_count++].rank_count;
    if (reader_finished(&seats) && seated == ranks && index_nodes(layout))
        return layout;
    layout_destroy(layout);
    return nullptr;
}

void layout_destroy(struct layout *layout)
{
    if (!layout)
        return;
    free(layout->nodes);
    free(layout->node_of);
    free(layout->rank_lists);
    free(layout);
}

/* How many ranks in a row, from this one, are on the node. */
static uint32_t run_on(const struct layout *layout, uint32_t rank, uint32_t node)
{
    uint32_t end = rank;

    while (end < layout->ranks && layout->node_of[end] == node)
        end++;
    return end - rank;
}

static bool repeats_after(const struct layout *layout, uint32_t period)
{
    return memcmp(layout->node_of, layout->node_of + period,
                  (layout->ranks - period) * sizeof(uint32_t)) == 0;
}

/* The reader repeats the blocks until every rank is placed. */
bool layout_format_mapping(const struct layout *layout, char *out, size_t size)
{
    size_t used = (size_t)snprintf(out, size, "(vector");
    uint32_t rank = 0;

    do {
        uint32_t first = layout->node_of[rank];
        uint32_t each = run_on(layout, rank, first);
        uint32_t nodes = 0;

        for (; run_on(layout, rank, first + nodes) == each; nodes++)
            rank += each;
        used += (size_t)snprintf(out + used, size - used, ",(%u,%u,%u)", first, nodes, each);
        if (used + sizeof(")") > size)
            return false;
    } while (!repeats_after(layout, rank));
    snprintf(out + used, size - used, ")");
    return true;
}
