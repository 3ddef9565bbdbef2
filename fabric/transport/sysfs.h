/* This host's ports, as sysfs shows them: every RDMA port, or those that ports= names. */
#ifndef RIGGING_SYSFS_H
#define RIGGING_SYSFS_H

#include "fabric/sweep/config.h"

struct sysfs_port {
    char device[64]; /* mlx5_0, or eth2 */
    uint8_t number;
    uint8_t port_count;       /* of its device */
    enum transport_kind kind; /* TRANSPORT_HOST for Ethernet */
    bool is_rdma;
    bool is_required;   /* to be up, as ports= names it */
    char interface[64]; /* for Ethernet; may be "" */
};

struct sysfs_ports {
    struct sysfs_port *all; /* the caller frees it */
    size_t count;
};

struct sysfs_text {
    char text[256];
};

struct sysfs_ports sysfs_list(const struct config *config);

/* The first line of a file beneath the port's device, or "". */
struct sysfs_text sysfs_read(const struct config *config, const struct sysfs_port *port,
                             const char *file);

/* One that is named but missing has a GUID made of its name. */
uint64_t sysfs_guid(const struct config *config, const struct sysfs_port *port);
uint32_t sysfs_model(const struct config *config, const struct sysfs_port *port);
uint32_t sysfs_lid(const struct config *config, const struct sysfs_port *port);

enum link_state sysfs_state(const struct config *config, const struct sysfs_port *port);
struct rate sysfs_rate(const struct config *config, const struct sysfs_port *port);

/* Returns 1; or 0 if the port has none, or -1 if the device failed to give them. */
int sysfs_counters(const struct config *config, const struct sysfs_port *port,
                   struct counters *counters);

#endif
