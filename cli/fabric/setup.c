#include "cli/fabric/fabric.h"
#include "cli/srig.h"
#include "fabric/model/snapshot.h"

#include <err.h>
#include <errno.h>
#include <time.h>

enum {
    KEY_SNAPSHOT = 0x1000,
    KEY_SET,
    OLD_AFTER_INTERVALS = 10
};

void setup_override(struct setup *setup, const char *key, const char *value,
                    struct argp_state *state)
{
    static struct config trial;
    struct error trouble;

    if (setup->count == SETUP_OVERRIDES_MAX)
        argp_error(state, "give at most %d settings; put the rest in a file", SETUP_OVERRIDES_MAX);
    if (config_set(&trial, key, value, &trouble) < 0)
        argp_error(state, "%s", trouble.text);
    setup->overrides[setup->count].key = key;
    setup->overrides[setup->count++].value = value;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct setup *setup = state->input;

    if (key == 'c') {
        setup->path = text;
    } else if (key == KEY_SNAPSHOT) {
        setup_override(setup, "snapshot", text, state);
    } else if (key == KEY_SET) {
        const char *name = strsep(&text, "=");

        setup_override(setup, name, text ? text : "", state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp_option options[] = {
    {"config", 'c', "FILE", 0, "In place of " FABRIC_CONFIG, 0},
    {"snapshot", KEY_SNAPSHOT, "FILE", 0, "Where a sweep's findings are kept", 0},
    {"set", KEY_SET, "KEY=VALUE", 0, "Any key of the configuration", 0},
    {},
};
static const struct argp parser = {.options = options, .parser = parse};
const struct argp_child setup_children[] = {{&parser, 0, nullptr, 0}, {}};

int setup_read(const struct setup *setup, struct config *config, struct error *trouble)
{
    int result = config_read(config, setup->path, trouble);

    for (unsigned i = 0; i < setup->count && result == 0; i++)
        result = config_set(config, setup->overrides[i].key, setup->overrides[i].value, trouble);
    return result;
}

struct fabric *setup_load(const struct setup *setup)
{
    static struct config config;
    struct error trouble;

    if (setup_read(setup, &config, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);

    struct fabric *fabric = snapshot_load(config.snapshot, &trouble);

    if (!fabric)
        errx(EXIT_FAILURE, "%s%s", trouble.text,
             errno == ENOENT || errno == EBADMSG
                 ? ". Run 'srig fabric sweep' as root, with snapshot= where this host can read it"
                 : "");

    int64_t age_s = time(nullptr) - fabric->time;

    if (fabric->partial[0])
        warnx("the last sweep was partial: %s", fabric->partial);
    if (age_s > (int64_t)OLD_AFTER_INTERVALS * config.interval_ms / 1000)
        warnx("the last sweep was %ld minutes ago", (long)age_s / 60);
    return fabric;
}

int srig_fabric(int argc, char *argv[])
{
    static const struct srig_command commands[] = {
        {"sweep", fabric_sweep, "Check every link, and tell Slurm"},
        {"show", fabric_show, "Show the links, worst first"},
        {"decode", fabric_decode, "Decode a module's memory from a file"},
        {"topology", fabric_topology, "Write a topology.conf"},
        {"verify", fabric_verify, "Compare the links with a cabling plan"},
        {"clear", fabric_clear, "Take the sweeper's features, comments and drains out of Slurm"},
        {},
    };

    return srig_dispatch("srig fabric", commands, argc, argv);
}
