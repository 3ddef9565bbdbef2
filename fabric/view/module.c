#include "common/must.h"
#include "fabric/cable/sensors.h"
#include "fabric/view/view.h"

static const char *const threshold_keys[THRESHOLDS] = {"high_alarm", "low_alarm", "high_warning",
                                                       "low_warning"};

static json_t *values_of(const struct sensor *sensor, enum sensor_kind kind)
{
    if (sensor->count == 0)
        return json_null();
    if (kind < SENSOR_RX_POWER)
        return json_real(sensor->values[0]);

    json_t *lanes = json_array();

    for (unsigned lane = 0; lane < sensor->count; lane++)
        json_array_append_new(lanes, json_real(sensor->values[lane]));
    return lanes;
}

json_t *view_module_json(const struct image *image)
{
    const struct module module = module_decode(image);
    const struct sensors sensors = sensors_decode(image);
    char complaints[FABRIC_TEXT_MAX] = "";
    json_t *thresholds = json_object();
    json_t *object = must_have(
        json_pack("{ss ss ss ss ss ss ss ss si sb so sb}", "standard",
                  module_standard_name(module.standard), "vendor", module.vendor, "part",
                  module.part, "revision", module.revision, "serial", module.serial, "date",
                  module.date, "form", module.form, "type", module_medium_name(module.medium),
                  "connector", module.connector, "fixed", module_is_fixed(image), "length_m",
                  module.length_m > 0 ? json_real(module.length_m) : json_null(), "checksum_ok",
                  module.is_checksum_right));

    for (enum sensor_kind kind = 0; kind < SENSOR_KINDS; kind++) {
        const struct sensor *sensor = &sensors.of[kind];
        json_t *limits = sensor->has_thresholds ? json_object() : json_null();

        json_object_set_new(object, sensor_names[kind].key, values_of(sensor, kind));
        for (enum threshold which = 0; which < THRESHOLDS && sensor->has_thresholds; which++)
            json_object_set_new(limits, threshold_keys[which],
                                json_real(sensor->thresholds[which]));
        json_object_set_new(thresholds, sensor_names[kind].key, limits);
    }
    json_object_set_new(object, "thresholds", thresholds);
    json_object_set_new(object, "past_threshold",
                        sensors_complain(&sensors, complaints, sizeof(complaints))
                            ? json_string(complaints)
                            : json_null());
    return object;
}

#define ROW "%-16s"

static void print_sensor(const struct sensor *sensor, const struct sensor_name *name, FILE *out)
{
    const double *limits = sensor->thresholds;

    fprintf(out, ROW "%s", name->words, sensor->count ? "" : "no sensor");
    for (unsigned lane = 0; lane < sensor->count; lane++)
        fprintf(out, "%.4g ", sensor->values[lane]);
    fputs(sensor->count ? name->unit : "", out);
    if (sensor->has_thresholds)
        fprintf(out, " (warns outside %.4g to %.4g, alarms outside %.4g to %.4g)",
                limits[THRESHOLD_LOW_WARNING], limits[THRESHOLD_HIGH_WARNING],
                limits[THRESHOLD_LOW_ALARM], limits[THRESHOLD_HIGH_ALARM]);
    fputc('\n', out);
}

void view_module_text(const struct image *image, FILE *out)
{
    const struct module module = module_decode(image);
    const struct sensors sensors = sensors_decode(image);
    char complaints[FABRIC_TEXT_MAX] = "";

    fprintf(out, ROW "%s\n", "standard", module_standard_name(module.standard));
    fprintf(out, ROW "%s %s", "type", module.form, module_medium_name(module.medium));
    if (module.length_m > 0)
        fprintf(out, ", %g m", module.length_m);
    fprintf(out, "\n" ROW "%s\n" ROW "%s\n", "vendor", module.vendor, "part", module.part);
    fprintf(out, ROW "%s\n" ROW "%s\n", "revision", module.revision, "serial", module.serial);
    fprintf(out, ROW "%s\n", "date", module.date);
    fprintf(out, ROW "%s\n", "checksums", module.is_checksum_right ? "right" : "wrong");
    for (enum sensor_kind kind = 0; kind < SENSOR_KINDS; kind++)
        print_sensor(&sensors.of[kind], &sensor_names[kind], out);
    if (sensors_complain(&sensors, complaints, sizeof(complaints)))
        fprintf(out, ROW "%s\n", "trouble", complaints);
}
