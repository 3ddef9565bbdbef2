/* Between clients, data is packed with no gaps, which is also what both MPIs' MPI_Pack makes. */
#include "mpi/impi/layer/layer.h"

#include <limits.h>
#include <sys/param.h>

size_t type_bytes(int count, MPI_Datatype type)
{
    MPI_Count size = 1;

    if (type != MPI_BYTE && count > 0)
        PMPI_Type_size_x(type, &size);
    return (size_t)count * (size_t)size;
}

MPI_Aint type_extent(MPI_Datatype type)
{
    MPI_Aint start = 0;
    MPI_Aint extent = 0;

    PMPI_Type_get_extent(type, &start, &extent);
    return extent;
}

bool type_is_named(MPI_Datatype type)
{
    int counts[3];
    int combiner = MPI_COMBINER_NAMED;

    if (type != MPI_BYTE && type != MPI_DATATYPE_NULL)
        PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

bool type_is_plain(MPI_Datatype type)
{
    return type == MPI_BYTE ||
           (type_is_named(type) && (size_t)type_extent(type) == type_bytes(1, type));
}

int type_packed_length(size_t length)
{
    if (length > INT_MAX)
        layer_fail("has a message of over 2 GiB to pack for another client. Send it in pieces, or "
                   "as a basic type");
    return (int)length;
}

void type_copy(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
               MPI_Datatype to_type)
{
    PMPI_Sendrecv(from, from_count, from_type, 0, 0, to, to_count, to_type, 0, 0, layer.self,
                  MPI_STATUS_IGNORE);
}

void *type_pack(const void *buffer, int count, MPI_Datatype type)
{
    int length = type_packed_length(type_bytes(count, type));
    void *packed = must_have(malloc((size_t)length + 1));
    int position = 0;

    /* MPICH's MPI_Pack and MPI_Unpack refuse MPI_BOTTOM. */
    if (buffer == MPI_BOTTOM)
        type_copy(buffer, count, type, packed, length, MPI_PACKED);
    else
        PMPI_Pack(buffer, count, type, packed, length, &position, layer.self);
    return packed;
}

/* MPI_Unpack takes whole elements only, and a message may end within one. */
void type_unpack(const void *packed, size_t length, void *buffer, int count, MPI_Datatype type)
{
    size_t size = MAX(type_bytes(1, type), 1);
    int position = 0;

    if (length % size == 0 && buffer != MPI_BOTTOM)
        PMPI_Unpack(packed, type_packed_length(length), &position, buffer, (int)(length / size),
                    type, layer.self);
    else
        type_copy(packed, type_packed_length(length), MPI_PACKED, buffer, count, type);
}

struct scratch type_scratch(size_t count, MPI_Datatype type)
{
    MPI_Aint start = 0;
    MPI_Aint length = 0;
    MPI_Aint reach = (MPI_Aint)(MAX(count, 1) - 1) * type_extent(type);

    PMPI_Type_get_true_extent(type, &start, &length);

    char *memory = must_have(malloc((size_t)(length + labs(reach)) + 1));

    return (struct scratch){memory, memory - start - MIN(reach, 0)};
}
