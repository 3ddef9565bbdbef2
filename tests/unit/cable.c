#include "fabric/cable/dump.h"
#include "fabric/cable/sensors.h"
#include "tests/fixture/plug.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t memory[PLUG_MEMORY];

static void fill(const char *kind)
{
    struct plug plug = {.serial = "S1", .vendor = "41", .temperature = 40};

    snprintf(plug.kind, sizeof(plug.kind), "%s", kind);
    plug_fill(&plug, memory);
}

static int parse(const void *bytes, size_t length, struct image *image, struct error *err)
{
    struct buffer *contents = buffer_create();

    buffer_put(contents, bytes, length);

    int result = dump_parse(contents, image, err);

    buffer_release(contents);
    return result;
}

static struct image image_of(size_t length)
{
    struct image image;
    struct error err;

    ck_assert_int_eq(parse(memory, length, &image, &err), 0);
    return image;
}

START_TEST(an_sfp_is_calibrated_externally)
{
    static const uint8_t rx_polynomial[] = {0x40, 0, 0, 0, 0x42, 0xc8, 0, 0}; /* 2 x + 100 */

    fill("sfp");
    memory[92] = 0x58;
    memcpy(memory + 256 + 68, rx_polynomial, sizeof(rx_polynomial));
    memcpy(memory + 256 + 84, (const uint8_t[]){0, 0x80, 0xff, 0}, 4); /* x / 2 - 1 C */

    const struct image image = image_of(512);
    const struct sensors sensors = sensors_decode(&image);

    ck_assert_double_eq(sensors.of[SENSOR_TEMPERATURE].values[0], 19);
    ck_assert_double_eq(sensors.of[SENSOR_TEMPERATURE].thresholds[THRESHOLD_HIGH_ALARM], 39);
    ck_assert_double_eq_tol(sensors.of[SENSOR_RX_POWER].values[0], 1.61, 1e-9);
}

START_TEST(dim_lanes_are_faults_and_dark_ones_are_not)
{
    char text[256] = "";

    fill("cmis");
    memset(memory + 0x11 * 128 + 186 + 8, 0, 8);

    struct image image = image_of(sizeof(memory));
    struct sensors sensors = sensors_decode(&image);

    ck_assert(!sensors_complain(&sensors, text, sizeof(text)));
    memory[0x11 * 128 + 186 + 2] = 0;
    image = image_of(sizeof(memory));
    sensors = sensors_decode(&image);
    ck_assert(sensors_complain(&sensors, text, sizeof(text)));
    ck_assert_str_eq(text, "receive power 0.0064 mW on lane 2 is below its alarm of 0.05");
}

START_TEST(a_sensor_that_is_not_advertised_is_not_read)
{
    fill("optic");
    memory[220] = 0x10;

    const struct image image = image_of(640);
    const struct sensors sensors = sensors_decode(&image);

    ck_assert_uint_eq(sensors.of[SENSOR_TEMPERATURE].count, 0);
    ck_assert_uint_eq(sensors.of[SENSOR_TX_POWER].count, 0);
    ck_assert_uint_eq(sensors.of[SENSOR_SUPPLY].count, 1);

    auto label = module_label(&image);

    ck_assert_str_eq(label.text, "A optic SN S1 (bad checksum)");
}

START_TEST(a_hex_dump_is_its_bytes)
{
    char text[4096] =
        "\xef\xbb\xbf$ ethtool -m eth0 hex on\r\nOffset\t\tValues\r\n------\t\t------\r\n";
    FILE *out = fmemopen(text, sizeof(text), "a");
    struct image image;
    struct error err;

    fill("optic");
    for (size_t at = 0; at < 640; at++) {
        if (at % 16 == 0)
            fprintf(out, "\r\n 0X%04zX:\t\t", at);
        fprintf(out, "%02X ", memory[at]);
    }
    fclose(out);
    ck_assert_int_eq(parse(text, strlen(text), &image, &err), 0);

    const struct image raw = image_of(640);

    ck_assert_mem_eq(&image, &raw, sizeof(image));
}

static const struct {
    const char *bytes;
    size_t length;
    const char *message;
} refusals[] = {
    {"", 0, "empty"},
    {"\x11\0\0", 3, "cut short: an SFF-8636 image needs its first 224"},
    {"\x77\0\0", 3, "identifier 0x77"},
    {"Identifier : 0x11 (QSFP28)\n", 27, "hex on"},
    {"0x0000: 11 0g\n", 14, "line 1 has something other than bytes"},
    {"0x0000: 11\n0x0000: 11\n", 22, "line 2 repeats"},
    {"\xff\xfe"
     "0\0x\0",
     6, "UTF-16"},
};

START_TEST(what_is_no_image_is_refused)
{
    struct image image;
    struct error err;

    ck_assert_int_eq(parse(refusals[_i].bytes, refusals[_i].length, &image, &err), -1);
    ck_assert_ptr_nonnull(strstr(err.text, refusals[_i].message));
}

TCase *cable_case(void)
{
    TCase *tcase = tcase_create("cable");

    tcase_add_test(tcase, an_sfp_is_calibrated_externally);
    tcase_add_test(tcase, dim_lanes_are_faults_and_dark_ones_are_not);
    tcase_add_test(tcase, a_sensor_that_is_not_advertised_is_not_read);
    tcase_add_test(tcase, a_hex_dump_is_its_bytes);
    ADD_TABLE_TEST(tcase, what_is_no_image_is_refused, refusals);
    return tcase;
}
