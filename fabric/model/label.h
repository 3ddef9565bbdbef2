/* The words for a fabric's parts, the same wherever people read them. */
#ifndef RIGGING_LABEL_H
#define RIGGING_LABEL_H

#include "fabric/model/fabric.h"

struct label {
    char text[FABRIC_TEXT_MAX];
};

extern const char *const verdict_names[VERDICTS];
extern const char *const device_kind_names[DEVICE_KINDS];

/* The first word of its description, which by custom is an adapter's host. */
struct label label_host(const struct device *device);

struct label label_guid(const struct device *device);

/* "n1 mlx5_0" or "leaf3", with its GUID where the description tells nothing. */
struct label label_device(const struct device *device);

/* "leaf3/17"; "?" for nullptr. */
struct label label_port(const struct port *port);

/* "n1 mlx5_0/1 - leaf3/17". */
struct label label_link(const struct link *link);

/* Its cable, or the module at each end; "" if none is known. */
struct label label_cable(const struct link *link);

/* Append its ends, the reason for its verdict, its cable and its adapter's locality. */
void label_finding(const struct link *link, char *out, size_t size);

/* All that people may call a device. Some may be empty, or alike. */
struct label_names {
    struct label all[5];
};

struct label_names label_names(const struct device *device);

/* Does the shell pattern match a name of the device, in any letter case? */
bool label_matches(const struct device *device, const char *pattern);

#endif
