/* A fabric's links, for people and their tools. */
#ifndef RIGGING_VIEW_H
#define RIGGING_VIEW_H

#include "common/error.h"
#include "fabric/model/fabric.h"

#include <jansson.h>
#include <stdio.h>

struct view {
    const struct fabric *fabric;
    const struct link **links; /* those to show, in order */
    size_t count;
};

void view_table(const struct view *view, FILE *out);
void view_json(const struct view *view, FILE *out);
void view_prometheus(const struct view *view, FILE *out);
void view_graphviz(const struct view *view, FILE *out);

/* For Slurm's topology/tree. Fails if no adapter belongs to a node. */
int view_topology(const struct fabric *fabric, FILE *out, struct error *err);

/* The image must be of a known module. */
json_t *view_module_json(const struct image *image);
void view_module_text(const struct image *image, FILE *out);

/* Flags for json_dumpf, under which 3.3 is not 3.2999999999999998. */
#define VIEW_JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(10))

#endif
