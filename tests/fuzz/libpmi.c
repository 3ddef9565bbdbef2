/* What libpmi and libpmi2 read from PMI_FD. Each piece is what one read gives. */
#include "common/local.h"
#include "mpi/pmi/wire.h"
#include "tests/fuzz/fuzz.h"

#include <slurm/pmi.h>
#include <slurm/pmi2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    ROOM = 4,
    REPLIES = 12
};

FUZZ_FAKE(send);
FUZZ_FAKE(local_receive);

static struct reader replies;

ssize_t fake_send(int, const void *bytes, size_t length, int)
{
    static struct pmi_message request;

    assert(pmi_wire_parse(bytes, length, &request) > 0);
    return (ssize_t)length;
}

ssize_t fake_local_receive(int, void *bytes, size_t size, int *, size_t, int)
{
    struct reader piece = reader_of(nullptr, 0);

    fuzz_take(&replies, &piece);
    memcpy(bytes, piece.next, MIN(size, piece.left));
    return (ssize_t)MIN(size, piece.left);
}

static void ask_everything(void)
{
    char text[ROOM] = "";
    char other[ROOM] = "";
    int numbers[ROOM];
    int count = 0;
    int found = 0;

    PMI_Get_universe_size(&count);
    PMI_Get_clique_ranks(numbers, ROOM);
    PMI2_Info_GetSize(&count);
    if (PMI2_Info_GetJobAttrIntArray("k", numbers, ROOM, &count, &found) == PMI2_SUCCESS && found)
        assert(count <= ROOM);
    PMI2_KVS_Get(nullptr, 0, "k", text, ROOM, &count);
    PMI2_Info_GetNodeAttr("k", text, ROOM, &found, false);
    PMI2_Nameserv_lookup("s", nullptr, text, ROOM);
    PMIX_Ring("v", &count, &found, text, other, ROOM);
    assert(strlen(text) < ROOM && strlen(other) < ROOM);
}

void fuzz_one(struct reader input)
{
    int spawned = 0;

    replies = input;
    setenv("PMI_FD", "1000000", true);
    if (PMI_Init(&spawned) != PMI_SUCCESS)
        return;
    ask_everything();
    PMI_Finalize();
}

void fuzz_sow(void)
{
    sow("t|", "cmd=response_to_init rc=0\n");
    sow("t|t|", "51    cmd=fullinit-response;", "rc=0;rank=1;size=2;appnum=10;");
    for (int i = 0; i < REPLIES; i++)
        sow("t|", "cmd=a rc=0 ring-count=1 ring-left=l ring-right=r value=2,3\n");
    sow(".");
}
