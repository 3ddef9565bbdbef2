/*
 * What ranks write to PMI_FD, and what rigging-pmix writes to its agent. Each piece is a mask of
 * senders, then their bytes.
 */
#include "common/array.h"
#include "common/must.h"
#include "mpi/pmix/liaison.h"
#include "mpi/pmix/parley.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"
#include "tests/fuzz/step.h"

#include <stdio.h>
#include <string.h>

enum {
    NODES = 2,
    RANKS = 3,
    EVERYONE = (1 << RANKS) - 1,
    PMIX_HOST = 1 << RANKS /* of the top node */
};

static struct liaison *liaison;
static int pmix_host = -1;

static void speak_as_pmix_host(struct reader bytes)
{
    struct world *world = &step.nodes[0].world;
    struct error err;

    if (!liaison) {
        step_settle();
        liaison = must_have(liaison_create(world, &err));
        world->started_count = world->local_count;
        fuzz_play_helper(&pmix_host);
        liaison_start_early(liaison);
    }
    loop_send(&pmix_host, bytes);
}

static void obey(struct reader piece, struct evbuffer *inputs[RANKS])
{
    uint8_t mask = fuzz_byte(&piece);

    if (mask == 0)
        loop_hasten();
    else if (mask == PMIX_HOST)
        speak_as_pmix_host(piece);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        struct pmi_server *server = step.nodes[rank % NODES].pmi;

        if (!(mask >> rank & 1))
            continue;
        must_succeed(evbuffer_add(inputs[rank], piece.next, piece.left));
        pmi_server_input(server, rank / NODES, inputs[rank]);
    }
    step_settle();
}

void fuzz_one(struct reader input)
{
    struct evbuffer *inputs[RANKS];

    step_open(NODES, RANKS);
    for (uint32_t i = 0; i < NODES; i++)
        world_take_seat(&step.nodes[i].world, (struct layout_node){.applications = 1});
    for (uint32_t rank = 0; rank < RANKS; rank++)
        inputs[rank] = must_have(evbuffer_new());
    for (struct reader piece; fuzz_take(&input, &piece);)
        obey(piece, inputs);
    for (uint32_t rank = 0; rank < RANKS; rank++)
        pmi_server_exited(step.nodes[rank % NODES].pmi, rank / NODES, 0);
    step_settle();
    liaison_destroy(liaison);
    liaison = nullptr;
    loop_hang_up(&pmix_host);
    step_close();
    for (uint32_t rank = 0; rank < RANKS; rank++)
        evbuffer_free(inputs[rank]);
}

/* A PMI-2 session of the requests on these lines. */
static void sow_v2(const char *lines)
{
    sow("bt|", EVERYONE, "cmd=init pmi_version=2 pmi_subversion=0 store=1\n");
    for (int length = 0; *lines; lines += length + 1) {
        char prefix[16];

        length = (int)strcspn(lines, "\n");
        snprintf(prefix, sizeof(prefix), "%-6d", length);
        sow("btm|", EVERYONE, prefix, lines, length);
    }
    sow(".");
}

void fuzz_sow(void)
{
    static const char *const v1[] = {
        "cmd=get_maxes\ncmd=get_appnum\ncmd=get_my_kvsname\ncmd=get_universe_size\ncmd=finalize\n",
        "cmd=put kvsname=slurm-7@1 key=k value=a b\ncmd=barrier_in\ncmd=get key=k\n",
        "cmd=get kvsname=slurm-7@2 key=k\ncmd=get key=PMI_process_mapping\n",
        "cmd=publish_name service=s port=p\ncmd=lookup_name service=s\n",
        "cmd=unpublish_name service=s\ncmd=abort exitcode=3 message=no\n",
        ("mcmd=spawn\nnprocs=2\nexecname=a\ntotspawns=1\nspawnssofar=1\narg1=x\ny\npreput_key_0=k\n"
         "preput_val_0=v\ninfo_key_0=host\ninfo_val_0=n1\nendcmd\n"),
    };

    for (size_t i = 0; i < ARRAY_LENGTH(v1); i++)
        sow("btt|b.", EVERYONE, "cmd=init pmi_version=1\n", v1[i], 0);
    sow("buuuuuuu", PMIX_HOST, PARLEY_READY, 0, PARLEY_JOINED, 4, 0, PARLEY_FENCE, 0);
    sow("uuuuuuuuuuuus", PARLEY_LETTER, 42, 0, POST_ROOT, POST_LOOKUP, 0, 0, POST_PMIX, 1, POST_OK,
        0, 0, "x");
    sow("uuuus.", PARLEY_ABORTED, 12, 0, 1, "why");
    sow_v2("cmd=fullinit;thrid=1;\ncmd=job-getid;\ncmd=job-connect;jobid=slurm-7@2;\n"
           "cmd=info-getjobattr;key=universeSize;\ncmd=finalize;\n");
    sow_v2("cmd=kvs-put;key=k;value=a;;b;quiet=1;\ncmd=kvs-fence;\ncmd=kvs-get;jobid=;key=k;\n");
    sow_v2("cmd=info-putnodeattr;key=k;value=v;\ncmd=info-getnodeattr;key=k;wait=TRUE;\n"
           "cmd=info-getnodeattr;key=localRanks;\ncmd=ring;ring-left=l;\n");
    sow_v2(
        "cmd=name-publish;name=s;port=p;\ncmd=name-lookup;name=s;\ncmd=name-unpublish;name=s;\n");
    sow_v2("cmd=spawned;numbers=0 1 1;parent=2 0;\ncmd=launched;\n"
           "cmd=spawn;subcmd=a;maxprocs=2;argv0=x;ppkey0=k;ppval0=v;infokey0=wdir;infoval0=/;\n");
}
