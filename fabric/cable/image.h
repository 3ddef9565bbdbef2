/*
 * The bytes known of a module's memory, and which of them are worth reading.
 *
 * Positions follow ethtool's flat layout: byte B of upper page P is at 128 * P + B, and an SFP's
 * second address begins at 256. CMIS's page 11h follows page 3.
 */
#ifndef RIGGING_IMAGE_H
#define RIGGING_IMAGE_H

#include <stddef.h>
#include <stdint.h>

enum {
    IMAGE_PAGE = 128,
    IMAGE_SFP_DIAGNOSTICS = 256,
    IMAGE_LANE_PAGE = 0x11,
    IMAGE_SIZE = 6 * IMAGE_PAGE
};

#define IMAGE_AT(page, byte) (IMAGE_PAGE * ((page) == IMAGE_LANE_PAGE ? 4 : (page)) + (byte))

enum standard {
    STANDARD_NONE,
    STANDARD_SFF8472,
    STANDARD_SFF8636,
    STANDARD_CMIS
};

struct image {
    uint8_t bytes[IMAGE_SIZE]; /* 0 where unknown */
    uint8_t known[IMAGE_SIZE / 8];
};

/* Bytes within one page, as a module is asked for them. */
struct span {
    uint16_t position; /* in the image */
    uint8_t address;   /* on the I2C bus */
    uint8_t page;
    uint8_t offset;
    uint8_t length;
};

void image_store(struct image *image, size_t position, const uint8_t *bytes, size_t length);
void image_forget(struct image *image, size_t position, size_t length);
bool image_has(const struct image *image, size_t position, size_t length);

uint8_t image_identifier(const struct image *image);
enum standard image_standard(const struct image *image);

/* The span at a position, cut to its page. */
struct span image_span(const struct image *image, uint16_t position, uint16_t length);

#endif
