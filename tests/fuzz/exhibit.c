#include "tests/fuzz/exhibit.h"

#include "common/file.h"
#include "common/must.h"
#include "fabric/model/snapshot.h"
#include "fabric/slurm/note.h"
#include "fabric/view/view.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum {
    LINKS_SHOWN = 8
};

FUZZ_FAKE(file_replace);

static struct buffer *saved;

int fake_file_replace(const char *, const void *bytes, size_t length, struct error *)
{
    saved = fuzz_buffer(reader_of(bytes, length));
    return 0;
}

const struct config *exhibit_config(void)
{
    static struct config config;
    struct error err;

    if (!config.parallel)
        must_succeed(config_read(&config, "/dev/null", &err));
    return &config;
}

/* No text from a device may end its note early, or begin another. */
static void check_note(const struct link **links, size_t count)
{
    const struct note note = note_of_links(NOTE_TAG, links, count);
    char *comment = must_have(note_put(nullptr, &note));
    const char *rest = comment;
    struct note found;

    assert(fuzz_is_printable(comment));
    assert(note_next(&rest, &found) && found.verdict == note.verdict && !*rest);
    free(comment);
}

void exhibit_views(const struct fabric *fabric)
{
    const struct link *links[LINKS_SHOWN];
    struct view view = {fabric, links, 0};
    struct error err;
    char *text = nullptr;
    size_t length = 0;
    FILE *out = must_have(open_memstream(&text, &length));

    FOR_EACH_LINK (link, fabric) {
        if (view.count < LINKS_SHOWN)
            links[view.count++] = link;
    }
    view_json(&view, out);
    fflush(out);
    json_decref(must_have(json_loadb(text, length, 0, nullptr)));
    view_table(&view, out);
    view_prometheus(&view, out);
    view_graphviz(&view, out);
    fuzz_succeeds(view_topology(fabric, out, &err), &err);
    fclose(out);
    assert(!memchr(text, '\x1b', length));
    free(text);
    if (view.count > 0)
        check_note(links, view.count);
}

static struct buffer *save(struct fabric *fabric)
{
    struct error err;

    must_succeed(snapshot_save(fabric, "", &err));
    return saved;
}

struct fabric *exhibit_reload(struct fabric *fabric)
{
    struct error err;
    struct buffer *first = save(fabric);
    struct fabric *loaded =
        must_have(snapshot_load(fuzz_file(reader_of(first->data, first->length)), &err));
    struct buffer *second = save(loaded);

    assert(first->length == second->length &&
           memcmp(first->data, second->data, first->length) == 0);
    buffer_release(first);
    buffer_release(second);
    return loaded;
}
