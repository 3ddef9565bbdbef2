/*
 * The barrier with which another implementation's MPI_Finalize begins. Only each client's first
 * rank takes part on the wire: all answer to rank 0, or past four clients to a parent in a tree.
 * FINI then waits for the other ranks.
 */
#include "mpi/impi/client/world.h"

enum {
    BARRIER_CONTEXT = 1,
    BARRIER_TAG = 110,
    LINEAR_MAX = 4
};

static int master_of(uint32_t client)
{
    const struct atlas_host *host = world.atlas->hosts;

    while (host->client < client)
        host++;
    return (int)host->first;
}

static uint32_t parent_of(uint32_t client)
{
    return world.atlas->client_count <= LINEAR_MAX
               ? 0
               : client & ~(0x80000000U >> __builtin_clz(client));
}

static int pass(uint32_t client, bool is_send)
{
    int result =
        is_send ? impi_send(nullptr, 0, master_of(client), BARRIER_TAG, BARRIER_CONTEXT)
                : impi_recv(nullptr, 0, master_of(client), BARRIER_TAG, BARRIER_CONTEXT, nullptr);

    return result == IMPI_ERROR_FINISHED ? 0 : result;
}

static int pass_children(bool is_send)
{
    int result = 0;

    for (uint32_t child = world.atlas->client + 1; child < world.atlas->client_count && result == 0;
         child++) {
        if (parent_of(child) == world.atlas->client)
            result = pass(child, is_send);
    }
    return result;
}

int barrier_run(void)
{
    uint32_t client = world.atlas->client;

    if (world.atlas->is_all_ours || world.rank != master_of(client))
        return 0;

    int result = pass_children(false);

    if (result == 0 && client > 0)
        result = pass(parent_of(client), true);
    if (result == 0 && client > 0)
        result = pass(parent_of(client), false);
    return result == 0 ? pass_children(true) : result;
}
