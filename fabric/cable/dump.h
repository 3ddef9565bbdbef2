/* A module's image from a file's contents: raw bytes, or the text of ethtool -m DEVICE hex on. */
#ifndef RIGGING_DUMP_H
#define RIGGING_DUMP_H

#include "common/buffer.h"
#include "common/error.h"
#include "fabric/cable/image.h"

enum {
    DUMP_FILE_MAX = 1 << 20
};

/* Takes what file_read gave, and spoils it. On success the module is known. */
int dump_parse(struct buffer *contents, struct image *image, struct error *err);

#endif
