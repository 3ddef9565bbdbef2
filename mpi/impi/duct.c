#include "mpi/impi/duct.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

size_t duct_round_to_pages(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    return (size + page - 1) / page * page;
}

static size_t board_size(const struct duct_shape *shape)
{
    return duct_round_to_pages(sizeof(struct duct_board) + shape->procs * sizeof(uint32_t));
}

size_t duct_file_size(const struct duct_shape *shape)
{
    return board_size(shape) + (size_t)shape->chunk_count * shape->chunk_size + shape->ring_size;
}

/* The ring ends the file, and its second view lies just past that end. */
int duct_map(struct duct *duct, const struct duct_shape *shape, int fd)
{
    size_t size = duct_file_size(shape);
    size_t ring_start = size - shape->ring_size;
    uint8_t *start =
        mmap(nullptr, size + shape->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (start == MAP_FAILED)
        return -1;
    *duct = (struct duct){*shape, (struct duct_board *)start, start + ring_start,
                          start + board_size(shape)};
    madvise(start, size, MADV_DONTDUMP);
    if (mmap(start + size, shape->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             (off_t)ring_start) != MAP_FAILED)
        return 0;
    duct_unmap(duct);
    return -1;
}

void duct_unmap(struct duct *duct)
{
    if (duct->board)
        munmap(duct->board, duct_file_size(&duct->shape) + duct->shape.ring_size);
    duct->board = nullptr;
}
