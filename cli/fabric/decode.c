#include "cli/fabric/fabric.h"
#include "common/file.h"
#include "fabric/cable/dump.h"
#include "fabric/view/view.h"

#include <err.h>

struct wishes {
    const char *path;
    bool json;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct wishes *wishes = state->input;

    if (key == 'J')
        wishes->json = true;
    else if (key == ARGP_KEY_ARG && !wishes->path)
        wishes->path = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a file, or - for standard input");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int fabric_decode(int argc, char *argv[])
{
    static const struct argp_option options[] = {{"json", 'J', nullptr, 0, "Print JSON", 0}, {}};
    static const struct argp parser = {
        options, parse, "FILE",
        .doc =
            "Decode a module's memory: its raw bytes, or what 'ethtool -m DEVICE hex on' prints."};
    struct wishes wishes = {};
    struct image image;
    struct error trouble;

    argp_parse(&parser, argc, argv, 0, nullptr, &wishes);

    struct buffer *contents = file_read(wishes.path, DUMP_FILE_MAX, &trouble);

    if (!contents || dump_parse(contents, &image, &trouble) < 0)
        errx(EXIT_FAILURE, "%s: %s", wishes.path, trouble.text);
    buffer_release(contents);
    if (wishes.json) {
        json_t *module = view_module_json(&image);

        json_dumpf(module, stdout, VIEW_JSON_FLAGS);
        putchar('\n');
        json_decref(module);
    } else {
        view_module_text(&image, stdout);
    }
    return EXIT_SUCCESS;
}
