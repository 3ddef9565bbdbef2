#include "spank/settings.h"

#include "common/array.h"
#include "common/text.h"
#include "mpi/tree/shape.h"

#include <stdio.h>
#include <string.h>

enum {
    NODE_TIMEOUT_MIN_S = 2,
    NODE_TIMEOUT_MAX_S = 24 * 60 * 60,
    FABRIC_TIMEOUT_MIN_MS = 100,
    FABRIC_TIMEOUT_MS = 5000,
    FABRIC_TIMEOUT_MAX_MS = 60000
};

static const struct control_site defaults = {
    .fanout = 32,
    .mpi_timeout_s = 10 * 60,
    .node_timeout_s = 2 * 60,
};

static int parse_mpi_timeout(const char *value, struct settings *site)
{
    return text_parse_duration(value, &site->agent.mpi_timeout_s);
}

static int parse_node_timeout(const char *value, struct settings *site)
{
    if (text_parse_duration(value, &site->agent.node_timeout_s) < 0)
        return -1;
    return site->agent.node_timeout_s >= NODE_TIMEOUT_MIN_S &&
                   site->agent.node_timeout_s <= NODE_TIMEOUT_MAX_S
               ? 0
               : -1;
}

static int parse_fanout(const char *value, struct settings *site)
{
    return text_parse_number(value, SHAPE_FANOUT_MIN, SHAPE_FANOUT_MAX, &site->agent.fanout);
}

static int parse_ports(const char *value, struct settings *site)
{
    size_t dash = strcspn(value, "-");
    char first[16];
    uint32_t low = 0;
    uint32_t high = 0;

    if (!value[dash] || dash >= sizeof(first))
        return -1;
    snprintf(first, sizeof(first), "%.*s", (int)dash, value);
    if (text_parse_number(first, 1024, UINT16_MAX, &low) < 0 ||
        text_parse_number(value + dash + 1, low, UINT16_MAX, &high) < 0)
        return -1;
    site->agent.port_low = (uint16_t)low;
    site->agent.port_high = (uint16_t)high;
    return 0;
}

static int parse_munge_socket(const char *value, struct settings *site)
{
    size_t length = strcspn(value, "\r");

    if (value[0] != '/' || length >= sizeof(site->agent.munge_socket))
        return -1;
    snprintf(site->agent.munge_socket, sizeof(site->agent.munge_socket), "%.*s", (int)length,
             value);
    return 0;
}

static int parse_contain(const char *value, struct settings *site)
{
    site->contain.always |= text_is_word(value, "always");
    return text_is_word(value, "always asked") ? 0 : -1;
}

static int parse_contain_default(const char *value, struct settings *site)
{
    struct error unused;

    return limits_parse(value, &site->contain.defaults, &unused);
}

/* A ceiling would be no ceiling if it held only for the steps that asked. */
static int parse_contain_max(const char *value, struct settings *site)
{
    struct error unused;

    site->contain.always = true;
    if (limits_parse(value, &site->contain.ceilings, &unused) < 0)
        return -1;
    return site->contain.ceilings.of[LIMIT_ON_FAIL] ? -1 : 0;
}

static int parse_fabric_prolog(const char *value, struct settings *site)
{
    site->checks_fabric = !text_is_word(value, "off no false");
    return text_is_word(value, "on yes true off no false") ? 0 : -1;
}

static int parse_fabric_timeout(const char *value, struct settings *site)
{
    uint64_t ms = 0;

    if (text_parse_duration_ms(value, &ms) < 0 || ms < FABRIC_TIMEOUT_MIN_MS ||
        ms > FABRIC_TIMEOUT_MAX_MS)
        return -1;
    site->fabric_timeout_ms = (uint32_t)ms;
    return 0;
}

static const struct argument {
    const char *name;
    int (*parse)(const char *value, struct settings *site);
    const char *form;
} arguments[] = {
    {"mpi-timeout", parse_mpi_timeout, "a time: " TEXT_DURATION_FORMS},
    {"node-timeout", parse_node_timeout, "a time from 2s to 24h"},
    {"fanout", parse_fanout, "a number from 2 to 256"},
    {"ports", parse_ports, "a range above 1023, such as 60001-63000"},
    {"munge-socket", parse_munge_socket, "an absolute path of up to 107 bytes"},
    {"contain", parse_contain, "always or asked"},
    {"contain-default", parse_contain_default, "what --contain takes, such as mem=share,procs=512"},
    {"contain-max", parse_contain_max, "limits as for --contain, such as mem=64G,procs=4096"},
    {"fabric-prolog", parse_fabric_prolog, "on or off"},
    {"fabric-timeout", parse_fabric_timeout, "a time from 100ms to 1m"},
};

static int read_argument(const char *text, struct settings *site, struct error *err)
{
    size_t length = strcspn(text, "=");
    char shown[160];

    text_escape(shown, sizeof(shown), text, strlen(text));
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++) {
        const struct argument *argument = &arguments[i];

        if (length != strlen(argument->name) || strncasecmp(text, argument->name, length) != 0)
            continue;
        if (text[length] == '=' && argument->parse(text + length + 1, site) == 0)
            return 0;
        return error_set(err, "plugstack.conf has '%s'; ask your admin to give %s= %s", shown,
                         argument->name, argument->form);
    }
    error_set(err, "plugstack.conf has the unknown argument '%s'; ask your admin to use", shown);
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++)
        TEXT_APPEND(err->text, "%s %s=", i > 0 ? "," : "", arguments[i].name);
    return -1;
}

int settings_read(int argc, char *argv[], struct settings *site, struct error *err)
{
    int result = 0;

    *site = (struct settings){
        .agent = defaults, .checks_fabric = true, .fabric_timeout_ms = FABRIC_TIMEOUT_MS};
    for (int i = 0; i < argc; i++) {
        /* Slurm splits the line at spaces and tabs, and leaves a carriage return in. */
        if (strcmp(argv[i], "\r") != 0 && read_argument(argv[i], site, err) < 0)
            result = -1;
    }
    return result;
}
