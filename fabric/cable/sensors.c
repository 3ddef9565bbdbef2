#include "fabric/cable/sensors.h"

#include "common/text.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define A2(byte) (IMAGE_SFP_DIAGNOSTICS + (byte))
#define LANES(byte) IMAGE_AT(IMAGE_LANE_PAGE, byte)

enum {
    SFP_MONITORING = 92,
    SFP_HAS_SENSORS = 0x40,
    SFP_NEEDS_CALIBRATION = 0x10,
    QSFP_REVISION = 1,
    QSFP_REVISION_WITH_FLAGS = 8 /* before 2.8, temperature and supply were not advertised */
};

const struct sensor_name sensor_names[SENSOR_KINDS] = {
    {"temperature_c", "temperature", "C"},  {"voltage_v", "supply", "V"},
    {"rx_power_mw", "receive power", "mW"}, {"tx_power_mw", "transmit power", "mW"},
    {"tx_bias_ma", "bias current", "mA"},
};

static const double steps_per_unit[SENSOR_KINDS] = {256, 10000, 10000, 10000, 500};

static const struct place {
    uint16_t values;
    uint8_t count;
    uint16_t thresholds;
    uint16_t flag; /* the byte that advertises it, if any */
    uint8_t mask;
} places[][SENSOR_KINDS] = {
    [STANDARD_SFF8472] = {{A2(96), 1, A2(0), SFP_MONITORING, SFP_HAS_SENSORS},
                          {A2(98), 1, A2(8), SFP_MONITORING, SFP_HAS_SENSORS},
                          {A2(104), 1, A2(32), SFP_MONITORING, SFP_HAS_SENSORS},
                          {A2(102), 1, A2(24), SFP_MONITORING, SFP_HAS_SENSORS},
                          {A2(100), 1, A2(16), SFP_MONITORING, SFP_HAS_SENSORS}},
    [STANDARD_SFF8636] = {{22, 1, IMAGE_AT(3, 128), 220, 0x20},
                          {26, 1, IMAGE_AT(3, 144), 220, 0x10},
                          {34, 4, IMAGE_AT(3, 176), 0, 0},
                          {50, 4, IMAGE_AT(3, 192), 220, 0x04},
                          {42, 4, IMAGE_AT(3, 184), 0, 0}},
    [STANDARD_CMIS] = {{14, 1, IMAGE_AT(2, 128), IMAGE_AT(1, 159), 0x01},
                       {16, 1, IMAGE_AT(2, 136), IMAGE_AT(1, 159), 0x02},
                       {LANES(186), 8, IMAGE_AT(2, 192), IMAGE_AT(1, 160), 0x04},
                       {LANES(154), 8, IMAGE_AT(2, 176), IMAGE_AT(1, 160), 0x02},
                       {LANES(170), 8, IMAGE_AT(2, 184), IMAGE_AT(1, 160), 0x01}},
};

/* Passive copper may report anything there, even a plausible temperature. */
bool sensors_may_exist(const struct image *image)
{
    return module_medium(image) != MEDIUM_PASSIVE_COPPER &&
           (image_standard(image) != STANDARD_SFF8472 ||
            image->bytes[SFP_MONITORING] & SFP_HAS_SENSORS);
}

static uint16_t word_at(const struct image *image, size_t position)
{
    return (uint16_t)(image->bytes[position] << 8 | image->bytes[position + 1]);
}

/* SFF-8472, section 9.3: a polynomial for receive power, and a line for each of the others. */
static double calibrate(const struct image *image, enum sensor_kind kind, double raw)
{
    static const uint16_t lines[SENSOR_KINDS] = {A2(84), A2(88), 0, A2(80), A2(76)};
    double sum = 0;

    if (kind != SENSOR_RX_POWER)
        return raw * word_at(image, lines[kind]) / 256 + (int16_t)word_at(image, lines[kind] + 2U);
    for (size_t at = A2(56); at < A2(76); at += 4) {
        union {
            uint32_t bits;
            float number;
        } factor = {(uint32_t)word_at(image, at) << 16 | word_at(image, at + 2)};

        sum = sum * raw + factor.number;
    }
    return isfinite(sum) ? sum : 0;
}

static double value_at(const struct image *image, enum sensor_kind kind, size_t position)
{
    enum standard standard = image_standard(image);
    uint16_t word = word_at(image, position);
    double raw = kind == SENSOR_TEMPERATURE ? (int16_t)word : word;

    if (standard == STANDARD_SFF8472 && image->bytes[SFP_MONITORING] & SFP_NEEDS_CALIBRATION)
        raw = calibrate(image, kind, raw);
    if (standard == STANDARD_CMIS && kind == SENSOR_BIAS)
        raw *= 1 << (image->bytes[IMAGE_AT(1, 160)] >> 3 & 3);
    return raw / steps_per_unit[kind];
}

static bool is_present(const struct image *image, enum sensor_kind kind)
{
    static const uint8_t zeros[2 * SENSOR_LANES_MAX];
    enum standard standard = image_standard(image);
    const struct place *all = places[standard];
    const struct place *place = &all[kind];
    bool is_zero = memcmp(image->bytes + place->values, zeros, 2U * place->count) == 0;
    bool is_old =
        standard == STANDARD_SFF8636 && image->bytes[QSFP_REVISION] < QSFP_REVISION_WITH_FLAGS;

    if (!image_has(image, place->values, 2U * place->count))
        return false;
    /* With no supply, or no identifier in the lower page, zeros were not measured. */
    if (is_zero && (word_at(image, all[SENSOR_SUPPLY].values) == 0 || image->bytes[0] == 0))
        return false;
    if (!place->flag || !image_has(image, place->flag, 1))
        return true;
    return image->bytes[place->flag] & place->mask || (is_old && !is_zero);
}

struct sensors sensors_decode(const struct image *image)
{
    struct sensors sensors = {};

    for (enum sensor_kind kind = 0; kind < SENSOR_KINDS && sensors_may_exist(image); kind++) {
        const struct place *place = &places[image_standard(image)][kind];
        struct sensor *sensor = &sensors.of[kind];

        if (!is_present(image, kind))
            continue;
        sensor->count = place->count;
        for (unsigned lane = 0; lane < sensor->count; lane++)
            sensor->values[lane] = value_at(image, kind, place->values + 2 * lane);
        for (enum threshold which = 0; which < THRESHOLDS; which++)
            sensor->thresholds[which] = value_at(image, kind, place->thresholds + 2 * which);
        sensor->has_thresholds =
            image_has(image, place->thresholds, 2 * THRESHOLDS) &&
            sensor->thresholds[THRESHOLD_HIGH_ALARM] > sensor->thresholds[THRESHOLD_LOW_ALARM];
    }
    return sensors;
}

/*
 * Returns THRESHOLDS if the value is within all that count. Working optics do run past their
 * warnings for power, so only heat's are heeded.
 */
static enum threshold first_passed(enum sensor_kind kind, const double *limits, double value)
{
    bool has_warnings = kind == SENSOR_TEMPERATURE &&
                        limits[THRESHOLD_HIGH_WARNING] > limits[THRESHOLD_LOW_WARNING];

    for (enum threshold which = 0; which < (has_warnings ? THRESHOLDS : THRESHOLD_HIGH_WARNING);
         which++) {
        if (which % 2 == 0 ? value > limits[which] : value < limits[which])
            return which;
    }
    return THRESHOLDS;
}

bool sensors_complain(const struct sensors *sensors, char *out, size_t size)
{
    static const char *const sides[] = {"above its alarm", "below its alarm", "above its warning",
                                        "below its warning"};
    bool is_past = false;

    for (enum sensor_kind kind = 0; kind < SENSOR_KINDS; kind++) {
        const struct sensor *sensor = &sensors->of[kind];
        const struct sensor_name *name = &sensor_names[kind];

        for (unsigned lane = 0; sensor->has_thresholds && lane < sensor->count; lane++) {
            double value = sensor->values[lane];
            enum threshold passed = first_passed(kind, sensor->thresholds, value);

            /* A dark lane is unused or unmeasured: were it broken, the link would be narrow. */
            if (passed == THRESHOLDS ||
                (kind != SENSOR_TEMPERATURE && value * steps_per_unit[kind] < 1.5))
                continue;
            text_append(out, size, "%s%s %.4g %s", is_past ? ", " : "", name->words, value,
                        name->unit);
            if (sensor->count > 1)
                text_append(out, size, " on lane %u", lane + 1);
            text_append(out, size, " is %s of %.4g", sides[passed], sensor->thresholds[passed]);
            is_past = true;
            break;
        }
    }
    return is_past;
}
