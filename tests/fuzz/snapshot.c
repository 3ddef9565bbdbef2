/* A fabric's snapshot, and all that is done with one. */
#include "fabric/model/snapshot.h"
#include "common/file.h"
#include "common/must.h"
#include "fabric/sweep/verdict.h"
#include "tests/fuzz/exhibit.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct reader input)
{
    struct error err;
    struct fabric *fabric = snapshot_load(fuzz_file(input), &err);

    if (!fuzz_succeeds(fabric ? 0 : -1, &err))
        return;
    exhibit_views(fabric);
    verdict_pass(fabric, exhibit_config());
    fabric_destroy(exhibit_reload(fabric));
    fabric_destroy(fabric);
}

void fuzz_sow(void)
{
    struct error err;
    struct buffer *sample = must_have(file_read(TEST_DATA "/fabric-1.snapshot", 1 << 20, &err));

    sow("m.", sample->data, (int)sample->length);
    buffer_release(sample);

    /* The least that has a link: an adapter and a switch of one port each. */
    sow("tuus", "slurm-rigging fabric snapshot\n", 1, 1, "");
    sow("uuuuussz", 1, 0, 1, DEVICE_ADAPTER, 1, "n1 mlx5_0", "n1", 13 * 4);
    sow("uuuuussz", 1, 0, 2, DEVICE_SWITCH, 1, "leaf", "", 13 * 4);
    sow("uuuuuuuu", 0, 1, 1, 0, 1, 1, 0, 2);
    sow("uuuuzsuusu.", LINK_ACTIVE, 4 * RATE_HDR, 4, true, 11 * 4, "", 0, VERDICT_DOWN, "why", 0);
}
