#include "common/file.h"
#include "fabric/model/label.h"
#include "fabric/model/snapshot.h"
#include "fabric/slurm/note.h"
#include "fabric/view/view.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define SAMPLE TEST_DATA "/fabric-1.snapshot"

START_TEST(format_1_still_loads)
{
    struct error err;
    struct fabric *fabric = snapshot_load(SAMPLE, &err);
    unsigned counts[VERDICTS] = {};

    ck_assert_msg(fabric, "%s", err.text);
    FOR_EACH_LINK (link, fabric)
        counts[link->verdict]++;
    ck_assert(counts[VERDICT_OK] == 11 && counts[VERDICT_DEGRADED] == 3 &&
              counts[VERDICT_DOWN] == 1);

    const struct port *port = &fabric_find(fabric, 0x10020)->ports[1];
    char finding[FABRIC_TEXT_MAX] = "";

    label_finding(port->link, finding, sizeof(finding));
    ck_assert_str_eq(finding, "n2 mlx5_0/1 - leaf1/2: errors rising: symbol_error +500, cable "
                              "Acme optic SN M00010020P1 and Acme optic SN M00100001P2");
    ck_assert_uint_eq(port_peer(port)->counters.of[COUNTER_SYMBOL], 500);
    ck_assert_uint_eq(port->link->errors.count, 500);
    fabric_destroy(fabric);
}

/* It may still load, but whatever loads can be shown. */
START_TEST(a_damaged_snapshot_does_no_harm)
{
    struct error err;
    struct buffer *sample = file_read(SAMPLE, 1 << 20, &err);
    int fd = memfd_create("snapshot", 0);
    FILE *nowhere = fopen("/dev/null", "we");
    char path[32];
    unsigned refused = 0;

    ck_assert_ptr_nonnull(sample);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    for (size_t at = 0; at < sample->length; at += 3) {
        sample->data[at] ^= 0x81;
        ck_assert(pwrite(fd, sample->data, sample->length, 0) > 0);
        sample->data[at] ^= 0x81;

        struct fabric *fabric = snapshot_load(path, &err);

        refused += !fabric;
        if (!fabric)
            continue;
        FOR_EACH_LINK (link, fabric)
            view_prometheus(&(struct view){fabric, (const struct link *[]){link}, 1}, nowhere);
        fabric_destroy(fabric);
    }
    ck_assert_uint_gt(refused, 100);
    fclose(nowhere);
    close(fd);
    buffer_release(sample);
}

static const struct {
    const char *before;
    const char *with;
    const char *without;
} comments[] = {
    {nullptr, "[fabric: down; a\\x5db]", ""},
    {"x [fabric: ok; old] y", "x [fabric: down; a\\x5db] y", "x y"},
    {"[fabric: see Bo] [fabric: ok; cut",
     "[fabric: see Bo] [fabric: ok; cut [fabric: down; a\\x5db]",
     "[fabric: see Bo] [fabric: ok; cut"},
    {"[fabric: ok; old] [fabric-b: ok; z]", "[fabric: down; a\\x5db] [fabric-b: ok; z]",
     "[fabric-b: ok; z]"},
};

START_TEST(a_note_leaves_the_rest_of_a_comment_alone)
{
    static const struct note note = {"fabric", VERDICT_DOWN, "a]b"};
    char *with = note_put(comments[_i].before, &note);
    char *without = note_remove(with, "fabric");

    ck_assert_str_eq(with, comments[_i].with);
    ck_assert_ptr_null(note_put(with, &note));
    ck_assert_str_eq(without, comments[_i].without);
    free(with);
    free(without);
}

static const char *const rates[][2] = {
    {"4xHDR", "4x HDR"}, {" 2 X ndr", "2x NDR"}, {"4xFDR10", "4x QDR"}, {"100 Gb/s", "100G"},
    {"2.5g", "2.5G"},    {"4x25G", "4x 25G"},    {"HDR", nullptr},      {"4xHDR100", nullptr},
    {"100", nullptr},    {"0xHDR", nullptr},     {"nanG", nullptr},
};

START_TEST(rates_are_read_as_typed)
{
    struct rate rate = {};
    const char *rest = rate_parse(rates[_i][0], &rate);
    auto shown = rate_format(rate);

    ck_assert_pstr_eq(rest ? shown.text : nullptr, rates[_i][1]);
}

static struct device *add(struct fabric *fabric, uint64_t guid, const char *node)
{
    struct device *device = fabric_meet(fabric, guid, node ? DEVICE_ADAPTER : DEVICE_SWITCH, 2);

    fabric_set_text(&device->node, node ? node : "", FABRIC_TEXT_MAX);
    return device;
}

START_TEST(leaves_with_no_spine_get_a_common_switch)
{
    struct fabric *fabric = fabric_create();
    struct device *leaves[] = {add(fabric, 1, nullptr), add(fabric, 2, nullptr)};
    char text[512];
    FILE *out = fmemopen(text, sizeof(text), "w");
    struct error err;

    fabric_connect(fabric, &leaves[0]->ports[1], &leaves[1]->ports[1]);
    ck_assert_int_eq(view_topology(fabric, out, &err), -1);
    fabric_connect(fabric, &leaves[0]->ports[2], &add(fabric, 3, "a")->ports[1]);
    fabric_connect(fabric, &leaves[1]->ports[2], &add(fabric, 4, "b")->ports[1]);
    ck_assert_int_eq(view_topology(fabric, out, &err), 0);
    fclose(out);
    ck_assert_ptr_nonnull(strstr(text, "\nSwitchName=switch2 Nodes=b\n"));
    ck_assert_ptr_nonnull(strstr(text, "\nSwitchName=all Switches=switch1,switch2\n"));
    fabric_destroy(fabric);
}

TCase *fabric_case(void)
{
    TCase *tcase = tcase_create("fabric");

    tcase_add_test(tcase, format_1_still_loads);
    tcase_add_test(tcase, a_damaged_snapshot_does_no_harm);
    ADD_TABLE_TEST(tcase, a_note_leaves_the_rest_of_a_comment_alone, comments);
    ADD_TABLE_TEST(tcase, rates_are_read_as_typed, rates);
    tcase_add_test(tcase, leaves_with_no_spine_get_a_common_switch);
    return tcase;
}
