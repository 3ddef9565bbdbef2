/* Communicators. */
#include "common/array.h"
#include "mpi/impi/layer/layer.h"

#include <limits.h>
#include <sys/param.h>

enum {
    TAG_LIMIT = (1 << 23) - 1 /* one that both MPIs have, so that every rank reads the same */
};

struct span *span_look_up(MPI_Comm comm)
{
    struct span *span = nullptr;

    HASH_FIND(hh, layer.spans, &comm, sizeof(MPI_Comm), span); /* NOLINT(clang-analyzer-core.*) */
    return span;
}

int span_native_of(int world_rank)
{
    if (impi_client_of(world_rank) != (int)world.atlas->client)
        return -1;
    return (int)atlas_slurm_rank(&atlas_procs(world.atlas)[world_rank].identity);
}

const struct part *span_part_of(const struct span *span, int rank)
{
    const struct part *part = span->parts;

    while (part < span->parts + span->part_count &&
           impi_client_of(span->worlds[part->members[0]]) != impi_client_of(span->worlds[rank]))
        part++;
    return part;
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int span_inner_of(const struct span *span, int rank)
{
    const int *found =
        bsearch(&rank, span->own->members, (size_t)span->own->count, sizeof(int), compare_ints);

    return found ? (int)(found - span->own->members) : -1;
}

static void divide(struct span *span)
{
    span->is_ordered = true;
    for (int rank = 0; rank < span->size; rank++) {
        struct part *part = (struct part *)span_part_of(span, rank);

        span->part_count += part->count == 0;
        span->is_ordered &= part == &span->parts[span->part_count - 1];
        part->members = must_grow(part->members, (size_t)part->count, sizeof(*part->members));
        part->members[part->count++] = rank;
    }
    span->own = span_part_of(span, span->rank);
}

MPI_Comm span_make_private(MPI_Comm parent, int count, const int ranks[])
{
    MPI_Group all;
    MPI_Group chosen;
    MPI_Comm made;

    PMPI_Comm_group(parent, &all);
    PMPI_Group_incl(all, count, ranks, &chosen);
    /* After a split or a dup, Open MPI polls for non-blocking collectives in every wait. */
    PMPI_Comm_create_group(parent, chosen, 0, &made);
    PMPI_Group_free(&chosen);
    PMPI_Group_free(&all);
    return made;
}

static MPI_Comm make_inner(const struct span *span)
{
    int *natives = must_allocate((size_t)span->own->count, sizeof(*natives));

    for (int i = 0; i < span->own->count; i++)
        natives[i] = span->natives[span->own->members[i]];

    MPI_Comm inner = span_make_private(span->handle, span->own->count, natives);

    free(natives);
    return inner;
}

/* The handle's ranks are in the span's order, unless they are Slurm's or a duplicate's. */
struct span *span_create(MPI_Comm handle, int *worlds, int size, int context,
                         const struct span *original)
{
    struct span *span = must_allocate(1, sizeof(*span));

    *span = (struct span){handle,
                          .users = 1,
                          .context = context,
                          .size = size,
                          .worlds = worlds,
                          .ranks = must_allocate((size_t)impi_size(), sizeof(int)),
                          .natives = must_allocate((size_t)size, sizeof(int))};
    memset(span->ranks, -1, (size_t)impi_size() * sizeof(int));
    memset(span->natives, -1, (size_t)size * sizeof(int));
    for (int rank = 0; rank < size; rank++)
        span->ranks[worlds[rank]] = rank;
    span->rank = span->ranks[world.rank];
    divide(span);
    span->of_native = must_allocate((size_t)span->own->count, sizeof(int));
    for (int i = 0; i < span->own->count; i++) {
        int rank = span->own->members[i];

        span->natives[rank] = original                   ? original->natives[rank]
                              : handle == MPI_COMM_WORLD ? span_native_of(rank)
                                                         : i;
        span->of_native[span->natives[rank]] = rank;
    }
    span->inner = make_inner(span);
    PMPI_Comm_set_errhandler(span->inner, MPI_ERRORS_RETURN);
    HASH_ADD(hh, layer.spans, handle, sizeof(MPI_Comm), span);
    return span;
}

/* Its attributes' destructors may still use it. */
static int free_handle(struct span *span)
{
    int result = PMPI_Comm_free(&(MPI_Comm){span->handle});

    if (result == MPI_SUCCESS) {
        HASH_DEL(layer.spans, span); /* NOLINT(clang-analyzer-core.*): it is in there */
        PMPI_Comm_free(&span->inner);
        span->handle = MPI_COMM_WORLD; /* for the errors of transfers that outlive it */
    }
    return result;
}

void span_release(struct span *span)
{
    if (span->users == 1 && span->is_given_up)
        free_handle(span);
    if (--span->users > 0)
        return;
    for (int i = 0; i < span->part_count; i++)
        free(span->parts[i].members);
    free(span->worlds);
    free(span->ranks);
    free(span->natives);
    free(span->of_native);
    free(span);
}

OVERRIDE(MPI_Comm_size)(MPI_Comm comm, int *size)
{
    const struct span *span = span_of(comm);

    if (!span)
        return PMPI_Comm_size(comm, size);
    *size = span->size;
    return MPI_SUCCESS;
}

OVERRIDE(MPI_Comm_rank)(MPI_Comm comm, int *rank)
{
    const struct span *span = span_of(comm);

    if (!span)
        return PMPI_Comm_rank(comm, rank);
    *rank = span->rank;
    return MPI_SUCCESS;
}

struct ballot {
    int color;
    int key;
    int rank;
    int context; /* its lowest that is unused */
};

static int compare_ballots(const void *a, const void *b)
{
    const struct ballot *left = a;
    const struct ballot *right = b;

    return left->key != right->key ? (left->key > right->key) - (left->key < right->key)
                                   : left->rank - right->rank;
}

/* The clients' MPI_UNDEFINED differ, so on the wire it is -1. With copies, it is a duplicate. */
static int split(struct span *parent, int color, int key, bool copies, MPI_Comm *comm)
{
    const struct ballot own = {color == MPI_UNDEFINED ? -1 : color, key, parent->rank,
                               layer.next_context};
    struct ballot *all = must_allocate((size_t)parent->size, sizeof(*all));
    int *worlds = must_allocate((size_t)parent->size, sizeof(*worlds));
    int size = 0;
    int rank = 0;
    bool is_spanning = false;

    blocks_allgather((struct blocks){&own, sizeof(own), .type = MPI_BYTE},
                     (struct blocks){all, sizeof(own), .type = MPI_BYTE}, parent);
    for (int i = 0; i < parent->size; i++) {
        layer.next_context = MAX(layer.next_context, all[i].context);
        if (all[i].color == own.color && own.color >= 0)
            all[size++] = all[i];
    }
    qsort(all, (size_t)size, sizeof(*all), compare_ballots);
    for (int i = 0; i < size; i++) {
        worlds[i] = parent->worlds[all[i].rank];
        rank = all[i].rank == parent->rank ? i : rank;
        is_spanning |= parent->natives[all[i].rank] < 0;
    }
    free(all);
    if (layer.next_context > INT_MAX - 4)
        layer_fail("has made over a billion communicators across clients");

    int result = copies ? PMPI_Comm_dup(parent->handle, comm)
                        : PMPI_Comm_split(parent->handle, color, rank, comm);

    if (result == MPI_SUCCESS && is_spanning)
        span_create(*comm, worlds, size, layer.next_context, copies ? parent : nullptr);
    else
        free(worlds);
    layer.next_context += 2;
    return result;
}

OVERRIDE(MPI_Comm_split)(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    struct span *span = span_of(comm);

    if (!span)
        return PMPI_Comm_split(comm, color, key, newcomm);
    collective_need_ours("MPI_Comm_split");
    return color < 0 && color != MPI_UNDEFINED ? layer_raise(span, MPI_ERR_ARG)
                                               : split(span, color, key, false, newcomm);
}

OVERRIDE(MPI_Comm_dup)(MPI_Comm comm, MPI_Comm *newcomm)
{
    struct span *span = span_of(comm);

    if (!span)
        return PMPI_Comm_dup(comm, newcomm);
    collective_need_ours("MPI_Comm_dup");
    return split(span, 0, 0, true, newcomm);
}

OVERRIDE(MPI_Comm_create)(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    struct span *span = span_of(comm);
    int color = MPI_UNDEFINED;
    int key = 0;

    if (!span && group_spans(group))
        layer_fail("gave MPI_Comm_create a group with ranks that its communicator lacks");
    if (!span)
        return PMPI_Comm_create(comm, group, newcomm);
    collective_need_ours("MPI_Comm_create");

    struct roll roll = group_roll(group);

    for (int i = 0; i < roll.count; i++) {
        if (span->ranks[roll.worlds[i]] < 0)
            layer_fail("gave MPI_Comm_create a group with ranks that its communicator lacks");
        if (roll.worlds[i] == world.rank) {
            color = roll.worlds[0];
            key = i;
        }
    }
    free(roll.worlds);
    return split(span, color, key, false, newcomm);
}

OVERRIDE(MPI_Comm_free)(MPI_Comm *comm)
{
    struct span *span = span_of(*comm);

    if (!span || span == layer.world)
        return PMPI_Comm_free(comm);
    span->is_given_up = op_is_any_persistent(span);

    int result = span->is_given_up ? MPI_SUCCESS : free_handle(span);

    if (result == MPI_SUCCESS) {
        *comm = MPI_COMM_NULL;
        span_release(span);
    }
    return result;
}

OVERRIDE(MPI_Comm_disconnect)(MPI_Comm *comm)
{
    if (span_of(*comm))
        layer_fail(
            "called MPI_Comm_disconnect, which does not work across clients. Use MPI_Comm_free");
    return PMPI_Comm_disconnect(comm);
}

/* One of IMPI's attributes, or nullptr. */
static int *impi_attribute(int keyval)
{
    static int values[4];
    const struct atlas *atlas = world.atlas;
    unsigned index = (unsigned)keyval - RIGGING_IMPI_KEYS;

    if (layer.has_native_keys && index >= ARRAY_LENGTH(values))
        index = (unsigned)keyval - OPEN_MPI_IMPI_KEYS;
    if (!atlas || index >= ARRAY_LENGTH(values))
        return nullptr;
    memcpy(values,
           (const int[]){impi_clients(), (int)atlas->client, (int)atlas->host_count,
                         impi_host_of(world.rank)},
           sizeof(values));
    return &values[index];
}

OVERRIDE(MPI_Comm_get_attr)(MPI_Comm comm, int keyval, void *value, int *flag)
{
    static int tag_limit;
    static int is_global = false;
    int **answer = value;
    int *ours = impi_attribute(keyval);

    if (ours) {
        *answer = ours;
        *flag = true;
        return MPI_SUCCESS;
    }

    int result = PMPI_Comm_get_attr(comm, keyval, value, flag);

    if (result != MPI_SUCCESS || !*flag || !span_of(comm))
        return result;
    if (keyval == MPI_TAG_UB) {
        tag_limit = MIN(MIN(**answer, impi_tag_limit()), TAG_LIMIT);
        *answer = &tag_limit;
    } else if (keyval == MPI_WTIME_IS_GLOBAL) {
        *answer = &is_global;
    }
    return result;
}

[[gnu::visibility("default"),
  gnu::alias("layer_MPI_Comm_get_attr")]] typeof(MPI_Comm_get_attr) layer_MPI_Attr_get;
