#include "mpi/tree/shape.h"

#include <sys/param.h>

uint32_t shape_parent(const struct shape *shape)
{
    return shape->position == 0 ? SHAPE_ROOT : (shape->position - 1) / shape->fanout;
}

uint32_t shape_first_child(const struct shape *shape)
{
    return shape->position == SHAPE_ROOT ? 0 : shape->position * shape->fanout + 1;
}

uint32_t shape_child_count(const struct shape *shape)
{
    uint32_t first = shape_first_child(shape);

    if (shape->position == SHAPE_ROOT)
        return 1;
    return first < shape->nodes ? MIN(shape->fanout, shape->nodes - first) : 0;
}
