#include "fabric/slurm/note.h"

#include "common/buffer.h"
#include "common/must.h"
#include "common/text.h"
#include "fabric/model/label.h"

#include <stdio.h>

enum {
    LINKS_SHOWN = 4
};

#define TAG_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-@"

/* They would end the note, or look like a field of scontrol's or sacct's. */
#define RESERVED "[]=|"

static int compare_links(const void *a, const void *b)
{
    const struct link *left = *(const struct link *const *)a;
    const struct link *right = *(const struct link *const *)b;

    if (left->verdict != right->verdict)
        return left->verdict > right->verdict ? -1 : 1;
    return strverscmp(label_link(left).text, label_link(right).text);
}

struct note note_of_links(const char *tag, const struct link **links, size_t count)
{
    struct note note = {"", VERDICT_OK, ""};

    qsort(links, count, sizeof(const struct link *), compare_links);
    TEXT_APPEND(note.tag, "%s", tag);
    note.verdict = links[0]->verdict;
    for (size_t i = 0; i < count && i < LINKS_SHOWN; i++) {
        TEXT_APPEND(note.text, "%s", i > 0 ? "; " : "");
        label_finding(links[i], note.text, sizeof(note.text) * 2 / 3);
    }
    if (count > LINKS_SHOWN)
        TEXT_APPEND(note.text, "; %zu more, %s%s", count - LINKS_SHOWN,
                    verdict_names[links[LINKS_SHOWN]->verdict],
                    links[LINKS_SHOWN]->verdict == VERDICT_OK ? "" : " at worst");
    return note;
}

/* Returns its length, or 0 if what begins here is not ours. */
static size_t parse(const char *start, struct note *note)
{
    size_t tag_length = strspn(start + 1, TAG_LETTERS);
    const char *rest = start + 1 + tag_length;

    if (strncmp(rest, ": ", 2) != 0 || tag_length >= sizeof(note->tag))
        return 0;
    rest += 2;
    for (note->verdict = 0; note->verdict < VERDICTS; note->verdict++) {
        size_t length = strlen(verdict_names[note->verdict]);

        if (strncmp(rest, verdict_names[note->verdict], length) != 0 ||
            strncmp(rest + length, "; ", 2) != 0)
            continue;
        rest += length + 2;
        length = strcspn(rest, "[]");
        snprintf(note->tag, sizeof(note->tag), "%.*s", (int)tag_length, start + 1);
        text_escape(note->text, sizeof(note->text), rest, length);
        return rest[length] == ']' ? (size_t)(rest + length + 1 - start) : 0;
    }
    return 0;
}

/* Returns where it began, and leaves the field after it. */
static const char *take(const char **field, struct note *note)
{
    for (const char *at = *field; at && (at = strstr(at, "[" NOTE_TAG)); at++) {
        size_t length = parse(at, note);

        if (length > 0) {
            *field = at + length;
            return at;
        }
    }
    return nullptr;
}

bool note_next(const char **field, struct note *note)
{
    return take(field, note);
}

static const char *take_tagged(const char **field, const char *tag, struct note *note)
{
    const char *start = nullptr;

    while ((start = take(field, note)) && strcmp(note->tag, tag) != 0)
        continue;
    return start;
}

bool note_find(const char *field, const char *tag, struct note *note)
{
    return take_tagged(&field, tag, note);
}

static char *if_changed(const char *field, struct buffer *changed)
{
    buffer_put_string(changed, "");

    const char *text = (const char *)changed->data;
    char *copy = strcmp(field, text) == 0 ? nullptr : must_have(strdup(text));

    buffer_release(changed);
    return copy;
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_put(out, text, strlen(text));
}

char *note_put(const char *field, const struct note *note)
{
    struct buffer *out = buffer_create();
    const char *whole = field ? field : "";
    const char *rest = whole;
    struct note old;
    const char *start = take_tagged(&rest, note->tag, &old);
    char head[sizeof(note->tag) + 32] = "";

    buffer_put(out, whole, start ? (size_t)(start - whole) : strlen(whole));
    TEXT_APPEND(head, "%s[%s: %s; ", start || !whole[0] ? "" : " ", note->tag,
                verdict_names[note->verdict]);
    put_text(out, head);
    for (const char *at = note->text; *at; at++) {
        char escape[sizeof("\\xff")] = {*at};

        if (strchr(RESERVED, *at))
            snprintf(escape, sizeof(escape), "\\x%02x", (uint8_t)*at);
        put_text(out, escape);
    }
    put_text(out, "]");
    put_text(out, start ? rest : "");
    return if_changed(whole, out);
}

char *note_remove(const char *field, const char *tag)
{
    const char *rest = field;
    struct note old;
    const char *start = take_tagged(&rest, tag, &old);

    if (!start)
        return nullptr;

    struct buffer *out = buffer_create();

    buffer_put(out, field, (size_t)(start - field) - (start > field && start[-1] == ' '));
    put_text(out, rest + (start == field && rest[0] == ' '));
    return if_changed(field, out);
}

char *note_set_feature(const char *features, const char *feature, bool is_on)
{
    struct buffer *out = buffer_create();
    bool is_there = false;

    features = features ? features : "";
    for (const char *at = features; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        bool is_ours = length == strlen(feature) && strncmp(at, feature, length) == 0;

        is_there |= is_ours;
        if (is_on || !is_ours) {
            put_text(out, out->length > 0 ? "," : "");
            buffer_put(out, at, length);
        }
        at += length;
    }
    if (is_on && !is_there) {
        put_text(out, out->length > 0 ? "," : "");
        put_text(out, feature);
    }
    return if_changed(features, out);
}

const char *note_guids(const struct note *note)
{
    const char *last = strrchr(note->text, ';');

    return last && strncmp(last, NOTE_GUIDS, strlen(NOTE_GUIDS)) == 0 ? last + strlen(NOTE_GUIDS)
                                                                      : "";
}

uint64_t note_take_guid(const char **guids)
{
    char *end = nullptr;
    uint64_t guid = strtoull(*guids, &end, 16);

    *guids = end;
    return guid;
}
