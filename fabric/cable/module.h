/* What a module says that it is, under SFF-8472, SFF-8636 or CMIS. */
#ifndef RIGGING_MODULE_H
#define RIGGING_MODULE_H

#include "fabric/cable/image.h"

enum medium {
    MEDIUM_PASSIVE_COPPER,
    MEDIUM_ACTIVE_COPPER,
    MEDIUM_ACTIVE_OPTICAL,
    MEDIUM_OPTICAL_MODULE, /* from here on, the cable comes apart from the module */
    MEDIUM_COPPER_MODULE
};

enum {
    MODULE_TEXT_MAX = 16 * 4 + 1
};

/* The texts are printable ASCII: any other byte is an escape. */
struct module {
    enum standard standard;
    const char *form;
    enum medium medium;
    char vendor[MODULE_TEXT_MAX];
    char part[MODULE_TEXT_MAX];
    char revision[MODULE_TEXT_MAX];
    char serial[MODULE_TEXT_MAX];
    char date[MODULE_TEXT_MAX];
    uint8_t connector;
    double length_m; /* 0 unless it is a fixed cable that gives one */
    bool is_checksum_right;
};

struct module_label {
    char text[4 * MODULE_TEXT_MAX + 32];
};

/* Where the standard keeps the bytes that module_decode needs. */
uint16_t module_identity_position(enum standard standard);

enum {
    MODULE_IDENTITY_LENGTH = 96
};

bool module_is_known(const struct image *image);

/* These need an image that is known. */
struct module module_decode(const struct image *image);
enum medium module_medium(const struct image *image);
bool module_is_fixed(const struct image *image);
struct module_label module_label(const struct image *image);

const char *module_standard_name(enum standard standard);
const char *module_medium_name(enum medium medium);

#endif
