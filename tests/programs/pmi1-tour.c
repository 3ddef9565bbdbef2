/* Calls each part of libpmi once, and checks it. */
#include "tests/programs/play.h"

#include <slurm/pmi.h>
#include <stdio.h>
#include <string.h>

#define CALL(call) play_require((call) == PMI_SUCCESS, #call)

static int rank;
static int ranks;

static void exchange(const char *space, int round)
{
    struct play_entry entry = play_entry_of(rank, round);
    struct play_entry found;
    int count = 0;

    CALL(PMI_KVS_Put(space, entry.key, entry.value));
    CALL(PMI_KVS_Commit(space));
    CALL(PMI_Barrier());
    for (int other = 0; other < ranks; other++) {
        entry = play_entry_of(other, round);
        CALL(PMI_KVS_Get(space, entry.key, found.value, sizeof(found.value)));
        play_require(strcmp(found.value, entry.value) == 0, "PMI_KVS_Get");
    }
    CALL(PMI_KVS_Iter_first(space, found.key, sizeof(found.key), found.value, sizeof(found.value)));
    for (; found.key[0]; count++)
        CALL(PMI_KVS_Iter_next(space, found.key, sizeof(found.key), found.value,
                               sizeof(found.value)));
    play_require(count == ranks, "PMI_KVS_Iter_next");
    play_require(PMI_KVS_Get(space, "absent", found.value, sizeof(found.value)) != PMI_SUCCESS,
                 "PMI_KVS_Get");
}

int main(void)
{
    char text[256];
    int clique[256];
    int count = 0;
    int application = -1;
    bool is_in_clique = false;

    CALL(PMI_Init(&count));
    CALL(PMI_Get_rank(&rank));
    CALL(PMI_Get_size(&ranks));
    CALL(PMI_Get_appnum(&application));
    CALL(PMI_KVS_Get_my_name(text, sizeof(text)));
    exchange(text, 0);
    exchange("another space", 1);
    CALL(PMI_Get_clique_size(&count));
    CALL(PMI_Get_clique_ranks(clique, 256));
    for (int i = 0; i < count; i++)
        is_in_clique |= clique[i] == rank;
    play_require(is_in_clique, "PMI_Get_clique_ranks");
    CALL(PMI_Get_universe_size(&count));
    play_require(count >= ranks, "PMI_Get_universe_size");
    if (ranks > 1 && rank == 0)
        CALL(PMI_Publish_name("ocean", "port 7"));
    CALL(PMI_Barrier());
    play_require(ranks == 1 ||
                     (PMI_Lookup_name("ocean", text) == PMI_SUCCESS && strcmp(text, "port 7") == 0),
                 "PMI_Lookup_name");
    CALL(PMI_Finalize());
    play_say(rank, ranks, application);
    return 0;
}
