#include "mpi/tree/runs.h"

void runs_put(struct buffer *body, const uint32_t *ranks, uint32_t count)
{
    for (uint32_t at = 0, length = 0; at < count; at += length) {
        uint32_t stride = at + 1 < count ? ranks[at + 1] - ranks[at] : 0;

        for (length = 1; at + length < count && ranks[at + length] == ranks[at] + length * stride;)
            length++;
        buffer_put_u32(body, ranks[at]);
        buffer_put_u32(body, stride);
        buffer_put_u32(body, length);
    }
}

bool runs_read(struct reader *body, uint32_t *ranks, uint32_t count)
{
    for (uint32_t at = 0; at < count;) {
        uint32_t first = reader_u32(body);
        uint32_t stride = reader_u32(body);
        uint32_t length = reader_u32(body);

        if (length == 0 || length > count - at)
            return false;
        for (uint32_t i = 0; i < length; i++)
            ranks[at++] = first + i * stride;
    }
    return true;
}
