/*
 * Our part of a field that others write too: "[TAG: VERDICT; text]" within a comment, or one item
 * in a list of features. Everything else in the field is kept as it is.
 */
#ifndef RIGGING_NOTE_H
#define RIGGING_NOTE_H

#include "fabric/model/fabric.h"

/* A sweeper's tag is this, or this with "-RAIL". A node's own findings have the other. */
#define NOTE_TAG "fabric"
#define NOTE_NODE_TAG NOTE_TAG "@node"
#define NOTE_GUIDS "; GUIDs"

enum {
    NOTE_TEXT_MAX = 3072
};

struct note {
    char tag[48];
    enum verdict verdict;
    char text[NOTE_TEXT_MAX];
};

/* A host's links, of which there is at least one, worst first. Reorders them. */
struct note note_of_links(const char *tag, const struct link **links, size_t count);

/* Take the next of ours from a field, which may be nullptr. Returns false if there is none. */
bool note_next(const char **field, struct note *note);

bool note_find(const char *field, const char *tag, struct note *note);

/* The list that ends a node's own note, or "". Taking from it gives 0 at its end. */
const char *note_guids(const struct note *note);
uint64_t note_take_guid(const char **guids);

/* These return the new field for the caller to free, or nullptr if it would not change. */
char *note_put(const char *field, const struct note *note);
char *note_remove(const char *field, const char *tag);
char *note_set_feature(const char *features, const char *feature, bool is_on);

#endif
