#include "mpi/tree/roster.h"

#include "common/must.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define VACANT UINT32_MAX

enum {
    FIRST_SLOT_BITS = 6
};

struct roster {
    struct roster_node *nodes;
    uint32_t node_count;
    uint32_t rank_count;

    /* A hash table by rank, at most half full. Nodes enter it only when a look-up needs them. */
    struct roster_seat *slots;
    unsigned slot_bits;
    uint32_t seated_nodes;
    uint32_t seated_ranks;
};

static struct roster_seat *slot_of(const struct roster *roster, uint32_t rank)
{
    uint32_t mask = (1U << roster->slot_bits) - 1;
    uint32_t slot = rank * 2654435769U >> (32 - roster->slot_bits);

    while (roster->slots[slot].rank != rank && roster->slots[slot].rank != VACANT)
        slot = (slot + 1) & mask;
    return &roster->slots[slot];
}

static void make_slots(struct roster *roster, unsigned bits)
{
    struct roster_seat *old = roster->slots;
    size_t old_count = old ? (size_t)1 << roster->slot_bits : 0;
    size_t size = sizeof(*old) << bits;

    roster->slots = memset(must_have(malloc(size)), UINT8_MAX, size);
    roster->slot_bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].rank != VACANT)
            *slot_of(roster, old[i].rank) = old[i];
    }
    free(old);
}

struct roster *roster_create(void)
{
    struct roster *roster = must_allocate(1, sizeof(*roster));

    make_slots(roster, FIRST_SLOT_BITS);
    return roster;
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
    free(roster->slots);
    free(roster);
}

static uint32_t *copy_ranks(const uint32_t *ranks, uint32_t count)
{
    return memcpy(must_allocate(count, sizeof(*ranks)), ranks, count * sizeof(*ranks));
}

void roster_add(struct roster *roster, const struct roster_node *node)
{
    roster->nodes = must_grow(roster->nodes, roster->node_count, sizeof(*roster->nodes));

    struct roster_node *copy = &roster->nodes[roster->node_count++];

    *copy = *node;
    copy->name = must_have(strdup(node->name));
    copy->ranks = copy_ranks(node->ranks, node->rank_count);
    roster->rank_count += node->rank_count;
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

static void seat_next_node(struct roster *roster)
{
    uint32_t index = roster->seated_nodes++;
    const struct roster_node *node = &roster->nodes[index];

    roster->seated_ranks += node->rank_count;
    while (roster->seated_ranks > 1U << (roster->slot_bits - 1))
        make_slots(roster, roster->slot_bits + 1);
    for (uint32_t local = 0; local < node->rank_count; local++)
        *slot_of(roster, node->ranks[local]) =
            (struct roster_seat){node->ranks[local], index, local};
}

const struct roster_seat *roster_find(struct roster *roster, uint32_t rank)
{
    const struct roster_seat *seat = nullptr;

    while ((seat = slot_of(roster, rank))->rank == VACANT) {
        if (roster->seated_nodes == roster->node_count)
            return nullptr;
        seat_next_node(roster);
    }
    return seat;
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
