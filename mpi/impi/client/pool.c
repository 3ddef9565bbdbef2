/* Requests, in blocks that never move, so that a number on the wire finds one at once. */
#include "mpi/impi/client/world.h"

#include <stdlib.h>

enum {
    BLOCK = 256,
    BLOCKS_MAX = INT32_MAX / BLOCK /* a receive's number must fit the 32 bits that LAM may keep */
};

static struct impi_request **blocks;
static uint32_t block_count;
static struct impi_request *spare;

static void grow(void)
{
    struct impi_request **more =
        block_count < BLOCKS_MAX
            ? reallocarray(blocks, block_count + 1, sizeof(struct impi_request *))
            : nullptr;
    struct impi_request *block = more ? calloc(BLOCK, sizeof(*block)) : nullptr;

    blocks = more ? more : blocks;
    if (!block)
        return;
    for (uint32_t i = BLOCK; i-- > 0;) {
        block[i].index = block_count * BLOCK + i;
        pool_give(&block[i]);
    }
    blocks[block_count++] = block;
}

struct impi_request *pool_take(void)
{
    if (!spare)
        grow();

    struct impi_request *request = spare;

    if (request) {
        spare = request->next;
        *request = (struct impi_request){.index = request->index};
    }
    return request;
}

void pool_give(struct impi_request *request)
{
    request->stage = STAGE_FREE;
    request->next = spare;
    spare = request;
}

struct impi_request *pool_find(uint32_t index)
{
    return index / BLOCK < block_count ? &blocks[index / BLOCK][index % BLOCK] : nullptr;
}

void pool_clear(void)
{
    while (block_count > 0)
        free(blocks[--block_count]);
    free(blocks);
    blocks = nullptr;
    spare = nullptr;
}
