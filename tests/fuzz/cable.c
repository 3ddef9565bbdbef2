/* A module's memory, raw or as a hex dump, through to what srig fabric decode prints. */
#include "common/array.h"
#include "common/must.h"
#include "common/text.h"
#include "fabric/cable/dump.h"
#include "fabric/cable/module.h"
#include "fabric/cable/sensors.h"
#include "fabric/view/view.h"
#include "tests/fixture/plug.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void show(const struct image *image)
{
    const struct sensors sensors = sensors_decode(image);
    json_t *json = must_have(view_module_json(image));
    char complaint[256] = "";
    char *text = nullptr;
    size_t length = 0;
    FILE *out = must_have(open_memstream(&text, &length));

    assert(fuzz_is_printable(module_label(image).text));
    assert(sensors_complain(&sensors, complaint, sizeof(complaint)) == (complaint[0] != '\0'));
    view_module_text(image, out);
    must_succeed(json_dumpf(json, out, VIEW_JSON_FLAGS));
    fclose(out);
    for (char *rest = text; rest;)
        assert(fuzz_is_printable(strsep(&rest, "\n")));
    json_decref(json);
    free(text);
}

void fuzz_one(struct reader input)
{
    struct buffer *contents = fuzz_buffer(input);
    struct image image;
    struct error err;

    if (fuzz_succeeds(dump_parse(contents, &image, &err), &err))
        show(&image);
    buffer_release(contents);
}

void fuzz_sow(void)
{
    static const char *const kinds[] = {"cmis", "copper", "aoc", "optic", "sfp"};
    uint8_t memory[PLUG_MEMORY];
    char dump[1024] = "Offset\t\tValues";

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct plug plug = {.serial = "S1", .vendor = "41", .temperature = 40};

        TEXT_APPEND(plug.kind, "%s", kinds[i]);
        plug_fill(&plug, memory);
        sow("m.", memory, i == 0 ? PLUG_MEMORY : 5 * IMAGE_PAGE);
    }
    for (unsigned at = 0; at < IMAGE_PAGE; at++) {
        if (at % 16 == 0)
            TEXT_APPEND(dump, "\r\n0x%04x:\t", at);
        TEXT_APPEND(dump, " %02x", memory[at]);
    }
    sow("t.", dump);
}
