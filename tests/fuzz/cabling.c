/* The fabric's texts: plans, rigging-fabric.conf, keys and notes. Each gets every input. */
#include "fabric/plan/cabling.h"
#include "common/file.h"
#include "common/must.h"
#include "fabric/model/snapshot.h"
#include "fabric/plan/verify.h"
#include "fabric/slurm/note.h"
#include "fabric/sweep/config.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/stat.h>

static void compare(const struct buffer *links)
{
    static struct fabric *fabric;
    size_t count = links->length / sizeof(struct cabling_link);
    size_t right = 0;
    struct error err;

    if (!fabric)
        fabric = must_have(snapshot_load(TEST_DATA "/fabric-1.snapshot", &err));

    json_t *problems = verify(fabric, (const struct cabling_link *)links->data, count, &right);

    assert(json_is_array(problems) && right <= count);
    json_decref(problems);
}

static void try_plan(struct reader input)
{
    struct buffer *contents = fuzz_buffer(input);
    struct buffer *links = buffer_create();
    struct error err;
    char *text = file_text(contents, &err);
    int result = -1;

    if (text && cabling_is_discovery(text))
        result = cabling_parse_discovery(text, links, &err);
    else if (text)
        result = cabling_parse_csv(text, links, &err);
    if (fuzz_succeeds(result, &err) && links->length > 0)
        compare(links);
    buffer_release(links);
    buffer_release(contents);
}

static void try_config(const char *path)
{
    static struct config config;
    struct error err;
    uint64_t key = 0;

    must_succeed(chmod(path, S_IRUSR | S_IWUSR));
    fuzz_succeeds(config_read_key(path, &key, &err), &err);
    if (fuzz_succeeds(config_read(&config, path, &err), &err))
        assert(config.parallel <= CONFIG_PARALLEL_MAX && config.rate_count <= CONFIG_RATES_MAX &&
               config.transport <= TRANSPORT_HOST && config.drain <= VERDICTS);
}

static void try_notes(const char *field)
{
    const struct note ours = {NOTE_TAG, VERDICT_DOWN, "a reason"};
    char *changed = note_put(field, &ours);
    char *features = note_set_feature(field, "fabric_ok", true);
    struct note found;

    for (const char *rest = field; note_next(&rest, &found);) {
        assert(found.verdict < VERDICTS && fuzz_is_printable(found.text));
        for (const char *guids = note_guids(&found); note_take_guid(&guids) != 0;)
            assert(guids > found.text && guids <= strchr(found.text, '\0'));
    }
    assert(note_find(changed ? changed : field, ours.tag, &found) &&
           strcmp(found.text, ours.text) == 0);
    free(note_remove(field, ours.tag));
    free(note_set_feature(field, "fabric_ok", false));
    assert(strstr(features ? features : field, "fabric_ok"));
    free(features);
    free(changed);
}

void fuzz_one(struct reader input)
{
    char *text = fuzz_text(input);

    try_plan(input);
    try_config(fuzz_file(input));
    try_notes(text);
    free(text);
}

void fuzz_sow(void)
{
    sow("t.", "Plan\nfrom;from port;to;to port;rate;serial;part\n"
              "n1;mlx5_0/1;leaf1;p1;4xHDR;S1;\"P 1\"\nn2;1;leaf1;port 2;100G\n");
    sow("t.", "from,to\n0x2c90300a1b2c3/1,0002:c903:00a1:b2c4/2\n");
    sow("t.", "Switch 36 \"S-0002c90200493108\" # \"leaf1\"\n"
              "[1] \"H-f4521403001b7970\"[1](f4) # \"n1 mlx5_0\" lid 2 4xQDR\n"
              "Ca 1 \"H-f4521403001b7970\" # \"n1 mlx5_0\"\n");
    sow("t.", "[fabric]\nsnapshot = '/a'\ntransport=ib\ndevice=mlx5_0\nport=1\nMKeyFile=/k\n"
              "rail=a # b\npolicy=link\nparallel=8\ntimeout=1s\nrate=2x NDR leaf*\n"
              "drain=down\ndrain-limit=5%\n");
    sow("t.", "theirs [fabric-a: degraded; n1/1] [fabric: ok; fine] [fabric@node: down; x; GUIDs "
              "0x12 0xab]");
    sow("t.", "0x12ab\n");
    sow("t.", "gpu,fabric_ok,big");
}
