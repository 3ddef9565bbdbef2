/*
 * Groups. One with ranks of other clients is a list of world ranks, behind the handle of a native
 * group that only stands for it. Any result that lies within this client is a native group again.
 */
#include "mpi/impi/layer/layer.h"

struct group {
    MPI_Group handle;
    struct roll roll;
    UT_hash_handle hh;
};

static struct group *groups;

static struct group *group_of(MPI_Group handle)
{
    struct group *group = nullptr;

    HASH_FIND(hh, groups, &handle, sizeof(MPI_Group), group); /* NOLINT(clang-analyzer-core.*) */
    return group;
}

bool group_spans(MPI_Group group)
{
    return group_of(group);
}

static struct roll make_roll(int capacity)
{
    return (struct roll){0, must_allocate((size_t)capacity, sizeof(int))};
}

static struct roll copy_roll(const int *worlds, int count)
{
    return (struct roll){count,
                         memcpy(make_roll(count).worlds, worlds, (size_t)count * sizeof(int))};
}

struct roll group_roll(MPI_Group group)
{
    const struct group *ours = group_of(group);
    MPI_Group native;
    int size = 0;

    if (ours)
        return copy_roll(ours->roll.worlds, ours->roll.count);
    PMPI_Group_size(group, &size);
    PMPI_Comm_group(MPI_COMM_WORLD, &native);

    struct roll roll = make_roll(size);

    for (int rank = 0; roll.count < size; roll.count++) {
        PMPI_Group_translate_ranks(group, 1, &roll.count, native, &rank);
        if (rank == MPI_UNDEFINED)
            layer_fail(
                "has mixed a group of spawned or connected processes with one that spans clients");
        roll.worlds[roll.count] = layer.world->of_native[rank];
    }
    PMPI_Group_free(&native);
    return roll;
}

/* Takes over the roll. */
static int make_group(struct roll roll, MPI_Group *handle)
{
    int *natives = must_allocate((size_t)roll.count, sizeof(*natives));
    bool is_native = true;
    MPI_Group all;

    for (int i = 0; i < roll.count; i++)
        is_native &= (natives[i] = layer.world->natives[roll.worlds[i]]) >= 0;
    PMPI_Comm_group(MPI_COMM_WORLD, &all);

    int result = is_native ? PMPI_Group_incl(all, roll.count, natives, handle)
                           : PMPI_Group_incl(all, 1, &(int){0}, handle);

    PMPI_Group_free(&all);
    free(natives);
    if (is_native || result != MPI_SUCCESS) {
        free(roll.worlds);
        return result;
    }

    struct group *group = must_allocate(1, sizeof(*group));

    *group = (struct group){*handle, .roll = roll};
    HASH_ADD(hh, groups, handle, sizeof(MPI_Group), group);
    return MPI_SUCCESS;
}

/* By world rank: its place in the roll plus 1, or 0. The caller frees it. */
static int *places_in(struct roll roll)
{
    int *places = must_allocate((size_t)layer.world->size, sizeof(*places));

    for (int i = 0; i < roll.count; i++)
        places[roll.worlds[i]] = i + 1;
    return places;
}

OVERRIDE(MPI_Comm_group)(MPI_Comm comm, MPI_Group *group)
{
    const struct span *span = span_of(comm);

    return span ? make_group(copy_roll(span->worlds, span->size), group)
                : PMPI_Comm_group(comm, group);
}

OVERRIDE(MPI_Group_free)(MPI_Group *handle)
{
    struct group *group = group_of(*handle);

    if (group) {
        HASH_DEL(groups, group); /* NOLINT(clang-analyzer-core.NullDereference): it is in there */
        free(group->roll.worlds);
        free(group);
    }
    return PMPI_Group_free(handle);
}

OVERRIDE(MPI_Group_size)(MPI_Group handle, int *size)
{
    const struct group *group = group_of(handle);

    if (!group)
        return PMPI_Group_size(handle, size);
    *size = group->roll.count;
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Group_rank)(MPI_Group handle, int *rank)
{
    const struct group *group = group_of(handle);

    if (!group)
        return PMPI_Group_rank(handle, rank);
    *rank = MPI_UNDEFINED;
    for (int i = 0; i < group->roll.count; i++)
        *rank = group->roll.worlds[i] == world.rank ? i : *rank;
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Group_translate_ranks)
(MPI_Group from, int count, const int ranks[], MPI_Group to, int results[])
{
    if (!group_spans(from) && !group_spans(to))
        return PMPI_Group_translate_ranks(from, count, ranks, to, results);

    const struct roll rolls[] = {group_roll(from), group_roll(to)};
    int *places = places_in(rolls[1]);
    int result = MPI_SUCCESS;

    for (int i = 0; i < count; i++) {
        if (ranks[i] == MPI_PROC_NULL)
            results[i] = MPI_PROC_NULL;
        else if (ranks[i] < 0 || ranks[i] >= rolls[0].count)
            result = MPI_ERR_RANK;
        else
            results[i] = places[rolls[0].worlds[ranks[i]]] ? places[rolls[0].worlds[ranks[i]]] - 1
                                                           : MPI_UNDEFINED;
    }
    free(places);
    free(rolls[0].worlds);
    free(rolls[1].worlds);
    return layer_raise(layer.world, result);
}

static int compare(struct roll one, struct roll other, int same)
{
    int *places = places_in(other);
    int result = one.count == other.count ? same : MPI_UNEQUAL;

    for (int i = 0; i < one.count && result != MPI_UNEQUAL; i++) {
        if (places[one.worlds[i]] != i + 1)
            result = places[one.worlds[i]] ? MPI_SIMILAR : MPI_UNEQUAL;
    }
    free(places);
    return result;
}

/* One that spans clients never has the ranks of one that does not. */
OVERRIDE(MPI_Group_compare)(MPI_Group a, MPI_Group b, int *result)
{
    const struct group *both[] = {group_of(a), group_of(b)};

    if (!both[0] && !both[1])
        return PMPI_Group_compare(a, b, result);
    *result = both[0] && both[1] ? compare(both[0]->roll, both[1]->roll, MPI_IDENT) : MPI_UNEQUAL;
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Comm_compare)(MPI_Comm a, MPI_Comm b, int *result)
{
    const struct span *one = span_of(a);
    const struct span *other = span_of(b);

    if (a == b || (!one && !other))
        return PMPI_Comm_compare(a, b, result);
    *result = one && other ? compare((struct roll){one->size, one->worlds},
                                     (struct roll){other->size, other->worlds}, MPI_CONGRUENT)
                           : MPI_UNEQUAL;
    return MPI_SUCCESS;
}

/* Add those of one roll that are, or are not, in another. */
static void sift(struct roll *into, struct roll from, struct roll sieve, bool is_in)
{
    int *places = places_in(sieve);

    for (int i = 0; i < from.count; i++) {
        if ((places[from.worlds[i]] != 0) == is_in)
            into->worlds[into->count++] = from.worlds[i];
    }
    free(places);
}

enum algebra {
    UNION,
    INTERSECTION,
    DIFFERENCE
};

static int combine(enum algebra algebra, MPI_Group a, MPI_Group b, MPI_Group *handle)
{
    if (!group_spans(a) && !group_spans(b))
        return (algebra == UNION          ? PMPI_Group_union
                : algebra == INTERSECTION ? PMPI_Group_intersection
                                          : PMPI_Group_difference)(a, b, handle);

    struct roll one = group_roll(a);
    struct roll other = group_roll(b);
    struct roll result = make_roll(one.count + other.count);

    sift(&result, one, algebra == UNION ? one : other, algebra != DIFFERENCE);
    if (algebra == UNION)
        sift(&result, other, one, false);
    free(one.worlds);
    free(other.worlds);
    return make_group(result, handle);
}

OVERRIDE(MPI_Group_union)(MPI_Group a, MPI_Group b, MPI_Group *handle)
{
    return combine(UNION, a, b, handle);
}

OVERRIDE(MPI_Group_intersection)(MPI_Group a, MPI_Group b, MPI_Group *handle)
{
    return combine(INTERSECTION, a, b, handle);
}

OVERRIDE(MPI_Group_difference)(MPI_Group a, MPI_Group b, MPI_Group *handle)
{
    return combine(DIFFERENCE, a, b, handle);
}

/* Either ranks or ranges. */
static int choose(struct roll all, int count, const int *ranks, int (*ranges)[3], bool keeps,
                  MPI_Group *handle)
{
    struct roll chosen = make_roll(all.count);
    bool *is_taken = must_allocate((size_t)all.count, sizeof(*is_taken));
    bool is_valid = count >= 0;

    for (int i = 0; i < count && is_valid; i++) {
        const int *range = ranks ? (const int[]){ranks[i], ranks[i], 1} : ranges[i];

        for (long rank = range[0]; is_valid && (range[2] > 0 ? rank <= range[1] : rank >= range[1]);
             rank += range[2]) {
            is_valid = rank >= 0 && rank < all.count && !is_taken[rank];
            if (is_valid) {
                is_taken[rank] = true;
                chosen.worlds[chosen.count++] = all.worlds[rank];
            }
        }
    }
    for (int rank = 0, kept = 0; rank < all.count && !keeps; chosen.count = kept, rank++) {
        if (!is_taken[rank])
            chosen.worlds[kept++] = all.worlds[rank];
    }
    free(is_taken);
    if (is_valid)
        return make_group(chosen, handle);
    free(chosen.worlds);
    return layer_raise(layer.world, MPI_ERR_RANK);
}

#define CHOICE(name, parameter, ranks, ranges, keeps)                                              \
    OVERRIDE(name)(MPI_Group from, int count, parameter, MPI_Group *handle)                        \
    {                                                                                              \
        const struct group *group = group_of(from);                                                \
        return group ? choose(group->roll, count, ranks, ranges, keeps, handle)                    \
                     : P##name(from, count, list, handle);                                         \
    }

CHOICE(MPI_Group_incl, const int list[], list, nullptr, true)
CHOICE(MPI_Group_excl, const int list[], list, nullptr, false)
CHOICE(MPI_Group_range_incl, int list[][3], nullptr, list, true)
CHOICE(MPI_Group_range_excl, int list[][3], nullptr, list, false)
