/* A cabling plan. */
#ifndef RIGGING_CABLING_H
#define RIGGING_CABLING_H

#include "common/buffer.h"
#include "common/error.h"
#include "fabric/model/rate.h"

enum {
    CABLING_FILE_MAX = 256 << 20,
    CABLING_NAME_MAX = 136
};

/* The texts are escaped as the fabric's are. */
struct cabling_end {
    uint64_t guid;               /* 0 if it has only a name */
    char name[CABLING_NAME_MAX]; /* with a GUID, for when the fabric has no such device */
    uint32_t port;               /* 0 for any */
};

struct cabling_link {
    unsigned line;
    struct cabling_end ends[2];
    struct rate rate; /* these three may be empty */
    char serial[72];
    char part[72];
};

/* Each adds cabling_links to the buffer, and spoils the text. An error names the line. */
int cabling_parse_csv(char *text, struct buffer *links, struct error *err);
int cabling_parse_discovery(char *text, struct buffer *links, struct error *err);

bool cabling_is_discovery(const char *text);

/* "0x2c90300a1b2c3", "0002:c903:00a1:b2c3" or "H-0002c90300a1b2c3"; otherwise 0. */
uint64_t cabling_guid(const char *name);

#endif
