/* The exchange over PMI-2: publish 64 bytes, read and check every rank's, and enter a barrier. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    char key[16];
    char value[64];
};

static struct entry entry_of(int rank)
{
    struct entry entry;

    snprintf(entry.key, sizeof(entry.key), "r%d", rank);
    snprintf(entry.value, sizeof(entry.value), "%063d", rank);
    return entry;
}

int main(void)
{
    int spawned = 0;
    int ranks = 0;
    int rank = 0;
    int application = 0;

    if (PMI2_Init(&spawned, &ranks, &rank, &application) != PMI2_SUCCESS ||
        PMI2_KVS_Put(entry_of(rank).key, entry_of(rank).value) != PMI2_SUCCESS ||
        PMI2_KVS_Fence() != PMI2_SUCCESS)
        return EXIT_FAILURE;
    for (int other = 0; other < ranks; other++) {
        struct entry expected = entry_of(other);
        char value[PMI2_MAX_VALLEN];
        int length = 0;

        if (PMI2_KVS_Get(NULL, other, expected.key, value, sizeof(value), &length) !=
                PMI2_SUCCESS ||
            strcmp(value, expected.value) != 0)
            return EXIT_FAILURE;
    }
    return PMI2_KVS_Fence() == PMI2_SUCCESS && PMI2_Finalize() == PMI2_SUCCESS ? 0 : EXIT_FAILURE;
}
