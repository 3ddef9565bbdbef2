/* The subcommands of srig fabric, and what they share. These exit after a failure. */
#ifndef RIGGING_CLI_FABRIC_H
#define RIGGING_CLI_FABRIC_H

#include "fabric/sweep/config.h"

#include <argp.h>

enum {
    SETUP_OVERRIDES_MAX = 32
};

/* The input of setup_parser: --config, --snapshot and --set. */
struct setup {
    const char *path;
    struct {
        const char *key;
        const char *value;
    } overrides[SETUP_OVERRIDES_MAX];
    unsigned count;
};

extern const struct argp_child setup_children[];

/* For an option that stands for a key. */
void setup_override(struct setup *setup, const char *key, const char *value,
                    struct argp_state *state);

int setup_read(const struct setup *setup, struct config *config, struct error *trouble);

/* The last sweep's findings. Warns if they are partial or old. */
struct fabric *setup_load(const struct setup *setup);

int fabric_sweep(int argc, char *argv[]);
int fabric_show(int argc, char *argv[]);
int fabric_decode(int argc, char *argv[]);
int fabric_topology(int argc, char *argv[]);
int fabric_verify(int argc, char *argv[]);
int fabric_clear(int argc, char *argv[]);

#endif
