#include "fabric/cable/dump.h"

#include "common/file.h"
#include "fabric/cable/module.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LANE_PAGE_IN_FILE = IMAGE_PAGE * (IMAGE_LANE_PAGE + 1)
};

#define BLANKS " \t\r"

/* A file has every page in turn, and the image only those that we decode. */
static void store(struct image *image, size_t offset, uint8_t byte)
{
    if (offset < IMAGE_AT(IMAGE_LANE_PAGE, 128))
        image_store(image, offset, &byte, 1);
    else if (offset >= LANE_PAGE_IN_FILE && offset < LANE_PAGE_IN_FILE + IMAGE_PAGE)
        image_store(image, offset - LANE_PAGE_IN_FILE + IMAGE_AT(IMAGE_LANE_PAGE, 128), &byte, 1);
}

/* "0x0010:  00 1f ...". Any other line is a heading. */
static int parse_line(char *line, unsigned number, struct image *image, struct error *err)
{
    char *rest = nullptr;

    line += strspn(line, BLANKS);
    if (strncasecmp(line, "0x", 2) != 0)
        return 0;

    size_t offset = strtoul(line, &line, 16);

    line += strspn(line, BLANKS);
    if (*line++ != ':')
        return error_set(err, "line %u has no ':' after its offset", number);
    if (offset < IMAGE_AT(IMAGE_LANE_PAGE, 128) && image_has(image, offset, 1))
        return error_set(err, "line %u repeats offset 0x%04zx; give one dump", number, offset);
    for (char *word = strtok_r(line, BLANKS, &rest); word;
         word = strtok_r(nullptr, BLANKS, &rest)) {
        if (!isxdigit((uint8_t)word[0]) || !isxdigit((uint8_t)word[1]) || word[2])
            return error_set(err, "line %u has something other than bytes in hex", number);
        store(image, offset++, (uint8_t)strtoul(word, nullptr, 16));
    }
    return 0;
}

static int parse_text(struct buffer *contents, struct image *image, struct error *err)
{
    char *text = file_text(contents, err);
    unsigned number = 0;

    if (!text)
        return -1;
    for (char *line = nullptr; (line = strsep(&text, "\n"));) {
        if (parse_line(line, ++number, image, err) < 0)
            return -1;
    }
    if (!image_has(image, 0, 1))
        return error_set(err, "it is text with no line for offset 0x0000; make it with "
                              "'ethtool -m DEVICE hex on', or 'raw on'");
    return 0;
}

int dump_parse(struct buffer *contents, struct image *image, struct error *err)
{
    *image = (struct image){};
    if (contents->length == 0)
        return error_set(err, "it is empty");
    /* Every image has zeros, and none begins like UTF-16. */
    if (memchr(contents->data, 0, contents->length) && !file_is_utf16(contents)) {
        for (size_t i = 0; i < contents->length; i++)
            store(image, i, contents->data[i]);
    } else if (parse_text(contents, image, err) < 0) {
        return -1;
    }
    if (image_standard(image) == STANDARD_NONE)
        return error_set(err, "its identifier 0x%02x is not that of an SFP, QSFP or CMIS module",
                         image_identifier(image));
    if (!module_is_known(image))
        return error_set(err, "it is cut short: an %s image needs its first %d bytes",
                         module_standard_name(image_standard(image)),
                         module_identity_position(image_standard(image)) + MODULE_IDENTITY_LENGTH);
    return 0;
}
