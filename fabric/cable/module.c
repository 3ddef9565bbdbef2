#include "fabric/cable/module.h"

#include "common/text.h"

#include <string.h>

enum {
    CONNECTOR_OPTICAL_PIGTAIL = 0x0b,
    CONNECTOR_COPPER_PIGTAIL = 0x21,
    CONNECTOR_RJ45 = 0x22,
    CONNECTOR_NONE = 0x23,
    SFP_PASSIVE = 0x04,
    SFP_ACTIVE = 0x08,
    TECHNOLOGY_PASSIVE = 0x0a,
    TECHNOLOGY_ACTIVE = 0x0c,
    TECHNOLOGY_COPPER_LAST = 0x0f
};

static const struct layout {
    const char *name;
    uint8_t identity, vendor, part, revision, revision_length, serial, date, connector, length;
    uint8_t checksums[2]; /* each of the bytes since the identity's start, or the last one */
} layouts[] = {
    [STANDARD_SFF8472] = {"SFF-8472", 0, 20, 40, 56, 4, 68, 84, 2, 18, {63, 95}},
    [STANDARD_SFF8636] = {"SFF-8636", 128, 148, 168, 184, 2, 196, 212, 130, 146, {191, 223}},
    [STANDARD_CMIS] = {"CMIS", 128, 129, 148, 164, 2, 166, 182, 203, 202, {222}},
};

static const char *const forms[] = {
    [0x02] = "soldered", [0x03] = "SFP",    [0x0b] = "DWDM-SFP", [0x0c] = "QSFP",
    [0x0d] = "QSFP+",    [0x11] = "QSFP28", [0x18] = "QSFP-DD",  [0x19] = "OSFP",
    [0x1b] = "DSFP",     [0x1e] = "QSFP+",  [0x1f] = "SFP-DD",   [0x20] = "SFP+",
};

const char *module_standard_name(enum standard standard)
{
    return layouts[standard].name;
}

const char *module_medium_name(enum medium medium)
{
    static const char *const names[] = {"passive copper", "active copper", "active optical",
                                        "optical module", "copper module"};

    return names[medium];
}

uint16_t module_identity_position(enum standard standard)
{
    return standard == STANDARD_NONE ? IMAGE_PAGE : layouts[standard].identity;
}

bool module_is_known(const struct image *image)
{
    enum standard standard = image_standard(image);

    return standard != STANDARD_NONE &&
           image_has(image, layouts[standard].identity, MODULE_IDENTITY_LENGTH);
}

enum medium module_medium(const struct image *image)
{
    enum standard standard = image_standard(image);
    const uint8_t *bytes = image->bytes;
    uint8_t connector = bytes[layouts[standard].connector];
    uint8_t technology = standard == STANDARD_CMIS ? bytes[212] : bytes[147] >> 4;

    if (connector == CONNECTOR_RJ45)
        return MEDIUM_COPPER_MODULE;
    if (standard == STANDARD_SFF8472) {
        if (bytes[8] & SFP_PASSIVE)
            return MEDIUM_PASSIVE_COPPER;
        if (bytes[8] & SFP_ACTIVE && connector != CONNECTOR_COPPER_PIGTAIL)
            return MEDIUM_ACTIVE_OPTICAL;
    } else if (technology >= TECHNOLOGY_PASSIVE && technology <= TECHNOLOGY_COPPER_LAST) {
        return technology < TECHNOLOGY_ACTIVE ? MEDIUM_PASSIVE_COPPER : MEDIUM_ACTIVE_COPPER;
    }
    if (connector == CONNECTOR_COPPER_PIGTAIL)
        return MEDIUM_ACTIVE_COPPER;
    return connector == CONNECTOR_NONE || connector == CONNECTOR_OPTICAL_PIGTAIL
               ? MEDIUM_ACTIVE_OPTICAL
               : MEDIUM_OPTICAL_MODULE;
}

bool module_is_fixed(const struct image *image)
{
    return module_medium(image) < MEDIUM_OPTICAL_MODULE;
}

static bool is_padding(uint8_t byte)
{
    return byte == ' ' || byte == '\0' || byte == 0xff;
}

static void take_text(char out[MODULE_TEXT_MAX], const uint8_t *bytes, size_t length)
{
    while (length > 0 && is_padding(bytes[length - 1]))
        length--;
    for (; length > 0 && bytes[0] == ' '; length--)
        bytes++;
    text_escape(out, MODULE_TEXT_MAX, bytes, length);
}

static bool are_checksums_right(const uint8_t *bytes, const struct layout *layout)
{
    size_t at = layout->identity;

    for (size_t i = 0; i < sizeof(layout->checksums) && layout->checksums[i]; i++) {
        uint8_t sum = 0;

        while (at < layout->checksums[i])
            sum += bytes[at++];
        if (sum != bytes[at++])
            return false;
    }
    return true;
}

struct module module_decode(const struct image *image)
{
    static const double tenths[] = {1, 10, 100, 1000};
    const uint8_t *bytes = image->bytes;
    struct module module = {.standard = image_standard(image), .medium = module_medium(image)};
    const struct layout *layout = &layouts[module.standard];
    uint8_t length = bytes[layout->length];

    module.form = forms[image_identifier(image)];
    take_text(module.vendor, bytes + layout->vendor, 16);
    take_text(module.part, bytes + layout->part, 16);
    take_text(module.revision, bytes + layout->revision, layout->revision_length);
    take_text(module.serial, bytes + layout->serial, 16);
    take_text(module.date, bytes + layout->date, 8);
    module.connector = bytes[layout->connector];
    /* On a separable module, that byte is a reach. */
    if (module_is_fixed(image))
        module.length_m =
            module.standard == STANDARD_CMIS ? (length & 0x3f) * tenths[length >> 6] / 10 : length;
    module.is_checksum_right = are_checksums_right(bytes, layout);
    return module;
}

struct module_label module_label(const struct image *image)
{
    const struct module module = module_decode(image);
    struct module_label label = {""};

    TEXT_APPEND(label.text, "%s %s", module.vendor, module.part);
    if (module.serial[0])
        TEXT_APPEND(label.text, " SN %s", module.serial);
    if (!module.is_checksum_right)
        TEXT_APPEND(label.text, " (bad checksum)");
    return label;
}
