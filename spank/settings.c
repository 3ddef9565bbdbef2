#include "spank/settings.h"

#include "common/array.h"
#include "common/text.h"
#include "mpi/tree/shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_OPTION "mpi-timeout"
#define TIMEOUT_VARIABLE "SLURM_RIGGING_MPI_TIMEOUT"

enum {
    NODE_TIMEOUT_MIN_S = 2,
    NODE_TIMEOUT_MAX_S = 24 * 60 * 60
};

static const struct control_site defaults = {
    .fanout = 32,
    .mpi_timeout_s = 10 * 60,
    .node_timeout_s = 2 * 60,
};

static struct {
    bool given;
    uint32_t seconds;
} user_timeout;

static int parse_mpi_timeout(const char *value, struct control_site *site)
{
    return text_parse_duration(value, &site->mpi_timeout_s);
}

static int parse_node_timeout(const char *value, struct control_site *site)
{
    if (text_parse_duration(value, &site->node_timeout_s) < 0)
        return -1;
    return site->node_timeout_s >= NODE_TIMEOUT_MIN_S && site->node_timeout_s <= NODE_TIMEOUT_MAX_S
               ? 0
               : -1;
}

static int parse_fanout(const char *value, struct control_site *site)
{
    return text_parse_number(value, SHAPE_FANOUT_MIN, SHAPE_FANOUT_MAX, &site->fanout);
}

static int parse_ports(const char *value, struct control_site *site)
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
    site->port_low = (uint16_t)low;
    site->port_high = (uint16_t)high;
    return 0;
}

static int parse_munge_socket(const char *value, struct control_site *site)
{
    size_t length = strcspn(value, "\r");

    if (value[0] != '/' || length >= sizeof(site->munge_socket))
        return -1;
    snprintf(site->munge_socket, sizeof(site->munge_socket), "%.*s", (int)length, value);
    return 0;
}

static const struct argument {
    const char *name;
    int (*parse)(const char *value, struct control_site *site);
    const char *form;
} arguments[] = {
    {TIMEOUT_OPTION, parse_mpi_timeout, "a time: " TEXT_DURATION_FORMS},
    {"node-timeout", parse_node_timeout, "a time from 2s to 24h"},
    {"fanout", parse_fanout, "a number from 2 to 256"},
    {"ports", parse_ports, "a range above 1023, such as 60001-63000"},
    {"munge-socket", parse_munge_socket, "an absolute path of up to 107 bytes"},
};

static int read_argument(const char *text, struct control_site *site, struct error *err)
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
    return error_set(err,
                     "plugstack.conf has the unknown argument '%s'; ask your admin to use "
                     "mpi-timeout=, node-timeout=, fanout=, ports= or munge-socket=",
                     shown);
}

int settings_read_site(int argc, char *argv[], struct control_site *site, struct error *err)
{
    *site = defaults;
    for (int i = 0; i < argc; i++) {
        /* Slurm splits the line at spaces and tabs, and leaves a carriage return in. */
        if (strcmp(argv[i], "\r") != 0 && read_argument(argv[i], site, err) < 0)
            return -1;
    }
    return 0;
}

static int take_timeout(const char *source, const char *value)
{
    char shown[160];

    user_timeout.given = text_parse_duration(value, &user_timeout.seconds) == 0;
    if (user_timeout.given)
        return 0;
    text_escape(shown, sizeof(shown), value, strlen(value));
    slurm_error("rigging: %s='%s' is not a time; write " TEXT_DURATION_FORMS, source, shown);
    return -1;
}

/* The nodes get the value from the root agent, so nothing that a job sends is parsed as root. */
static int on_timeout_option(int id, const char *value, int remote)
{
    (void)id;
    return remote ? 0 : take_timeout("--" TIMEOUT_OPTION, value);
}

void settings_register_options(spank_t spank)
{
    static char name[] = TIMEOUT_OPTION;
    static char form[] = "TIME";
    static char usage[] = "With --mpi=pmgr: how long a collective waits for a missing rank.";
    static struct spank_option option = {name, form, usage, 1, 0, on_timeout_option};

    spank_option_register(spank, &option);
}

int settings_check_environment(void)
{
    const char *value = getenv(TIMEOUT_VARIABLE);

    return value && *value && !user_timeout.given ? take_timeout(TIMEOUT_VARIABLE, value) : 0;
}

void settings_apply_user(struct control_site *site)
{
    if (user_timeout.given)
        site->mpi_timeout_s = user_timeout.seconds;
}
