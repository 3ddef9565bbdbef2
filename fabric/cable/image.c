#include "fabric/cable/image.h"

#include <string.h>
#include <sys/param.h>

enum {
    FIRST_PAGED_IDENTIFIER = 0x0c
};

void image_store(struct image *image, size_t position, const uint8_t *bytes, size_t length)
{
    memcpy(image->bytes + position, bytes, length);
    for (size_t at = position; at < position + length; at++)
        image->known[at / 8] |= (uint8_t)(1U << at % 8);
}

void image_forget(struct image *image, size_t position, size_t length)
{
    memset(image->bytes + position, 0, length);
    for (size_t at = position; at < position + length; at++)
        image->known[at / 8] &= (uint8_t)~(1U << at % 8);
}

bool image_has(const struct image *image, size_t position, size_t length)
{
    for (size_t at = position; at < position + length; at++) {
        if (!(image->known[at / 8] >> at % 8 & 1))
            return false;
    }
    return true;
}

/* Some QSFP modules have it only in their upper page, where an SFP has bytes of its vendor's. */
uint8_t image_identifier(const struct image *image)
{
    uint8_t upper = image->bytes[IMAGE_PAGE];

    return image->bytes[0] || upper < FIRST_PAGED_IDENTIFIER ? image->bytes[0] : upper;
}

/* The codes are SFF-8024's. */
enum standard image_standard(const struct image *image)
{
    switch (image_identifier(image)) {
    case 0x02:
    case 0x03:
    case 0x0b:
        return STANDARD_SFF8472;
    case 0x0c:
    case 0x0d:
    case 0x11:
        return STANDARD_SFF8636;
    case 0x18:
    case 0x19:
    case 0x1b:
    case 0x1e:
    case 0x1f:
    case 0x20:
        return STANDARD_CMIS;
    default:
        return STANDARD_NONE;
    }
}

struct span image_span(const struct image *image, uint16_t position, uint16_t length)
{
    uint8_t slot = (uint8_t)(position / IMAGE_PAGE);
    struct span span = {position, 0x50, 0, position % IMAGE_PAGE, 0};

    span.length = (uint8_t)MIN(length, IMAGE_PAGE - span.offset);
    if (position >= IMAGE_SFP_DIAGNOSTICS && image_standard(image) == STANDARD_SFF8472) {
        span.address = 0x51;
    } else if (slot > 0) {
        span.page = position >= IMAGE_AT(IMAGE_LANE_PAGE, 128) ? IMAGE_LANE_PAGE : slot - 1;
        span.offset += IMAGE_PAGE;
    }
    return span;
}
