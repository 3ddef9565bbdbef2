/* rigging-fabric.conf, which the sweeper and the nodes share. docs/sweeper.md has its keys. */
#ifndef RIGGING_FABRIC_CONFIG_H
#define RIGGING_FABRIC_CONFIG_H

#include "common/error.h"
#include "fabric/model/fabric.h"

#include <limits.h>

enum policy {
    POLICY_NONE,
    POLICY_LINK,
    POLICY_PORT
};

enum transport_kind {
    TRANSPORT_AUTO,
    TRANSPORT_INFINIBAND,
    TRANSPORT_OMNIPATH,
    TRANSPORT_HOST
};

enum {
    CONFIG_PARALLEL_MAX = 256,
    CONFIG_RATES_MAX = 64
};

struct rate_rule {
    struct rate rate;
    char pattern[128];
};

struct config {
    char snapshot[PATH_MAX];
    enum transport_kind transport;
    char device[64]; /* "" for the first that is active */
    uint32_t port;
    char m_key_file[PATH_MAX];
    char vs_key_file[PATH_MAX];
    char sysfs[PATH_MAX];
    char ports[192];
    char rail[32];

    enum policy policy;
    uint32_t parallel;
    uint32_t timeout_ms;
    uint32_t timeout_budget_ms; /* 0 for unlimited */
    uint32_t interval_ms;
    uint32_t sensor_interval_ms;

    struct rate_rule rates[CONFIG_RATES_MAX];
    unsigned rate_count;
    uint32_t error_limit;
    uint32_t flap_limit;
    uint32_t window_ms;

    enum verdict drain; /* from this one on; VERDICTS for never */
    uint32_t drain_limit_percent;
};

/* The defaults, changed by the file. With nullptr, that is the usual file if there is one. */
int config_read(struct config *config, const char *path, struct error *err);

int config_set(struct config *config, const char *key, const char *value, struct error *err);

/* A key from a file that only root can read; 0 if the path is "". */
int config_read_key(const char *path, uint64_t *key, struct error *err);

#endif
