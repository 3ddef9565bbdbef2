/* A module's sensors and their thresholds. It has only those that it reports in earnest. */
#ifndef RIGGING_SENSORS_H
#define RIGGING_SENSORS_H

#include "fabric/cable/module.h"

enum sensor_kind {
    SENSOR_TEMPERATURE,
    SENSOR_SUPPLY,
    SENSOR_RX_POWER, /* from here on, each lane has one */
    SENSOR_TX_POWER,
    SENSOR_BIAS,
    SENSOR_KINDS
};

/* In the order in which modules store them. */
enum threshold {
    THRESHOLD_HIGH_ALARM,
    THRESHOLD_LOW_ALARM,
    THRESHOLD_HIGH_WARNING,
    THRESHOLD_LOW_WARNING,
    THRESHOLDS
};

enum {
    SENSOR_LANES_MAX = 8
};

struct sensor {
    unsigned count; /* 0 if the module lacks it */
    double values[SENSOR_LANES_MAX];
    bool has_thresholds;
    double thresholds[THRESHOLDS];
};

struct sensors {
    struct sensor of[SENSOR_KINDS];
};

struct sensor_name {
    const char *key; /* with its unit, for programs */
    const char *words;
    const char *unit;
};

extern const struct sensor_name sensor_names[SENSOR_KINDS];

/* These need an image that is known. */
bool sensors_may_exist(const struct image *image);
struct sensors sensors_decode(const struct image *image);

/* Append a phrase for each sensor that is past a threshold. Returns whether any is. */
bool sensors_complain(const struct sensors *sensors, char *out, size_t size);

#endif
