#include "fabric/sweep/config.h"

#include "common/array.h"
#include "common/file.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    FILE_MAX = 1 << 20,
    LINE_LENGTH_MAX = 190, /* inih's, less a little */
    MINUTE_MS = 60 * 1000,
    WEEK_MS = 7 * 24 * 60 * MINUTE_MS
};

static const struct config defaults = {
    .snapshot = FABRIC_STATE_DIR "/fabric.snapshot",
    .sysfs = "/sys",
    .policy = POLICY_LINK,
    .parallel = 64,
    .timeout_ms = 500,
    .timeout_budget_ms = 5 * MINUTE_MS,
    .interval_ms = MINUTE_MS,
    .sensor_interval_ms = 5 * MINUTE_MS,
    .error_limit = 10,
    .flap_limit = 3,
    .window_ms = 30 * MINUTE_MS,
    .drain = VERDICTS,
    .drain_limit_percent = 5,
};

struct key {
    const char *name;
    int (*parse)(const struct key *key, const char *value, struct config *config);
    size_t offset;
    uint32_t min;
    uint32_t max; /* for a text, its size */
    const char *form;
};

static void *field(const struct key *key, struct config *config)
{
    return (char *)config + key->offset;
}

static int parse_text(const struct key *key, const char *value, struct config *config)
{
    return snprintf(field(key, config), key->max, "%s", value) < (int)key->max ? 0 : -1;
}

static int parse_path(const struct key *key, const char *value, struct config *config)
{
    return value[0] ? parse_text(key, value, config) : -1;
}

static int parse_rail(const struct key *key, const char *value, struct config *config)
{
    for (const char *at = value; *at; at++) {
        if (!isalnum((uint8_t)*at))
            return -1;
    }
    return parse_text(key, value, config);
}

static int parse_number(const struct key *key, const char *value, struct config *config)
{
    return text_parse_number(value, key->min, key->max, field(key, config));
}

static int parse_percent(const struct key *key, const char *value, struct config *config)
{
    char digits[16];

    snprintf(digits, sizeof(digits), "%.*s", (int)strcspn(value, "%"), value);
    return strchr(value, '%') && !strchr(value, '%')[1] ? parse_number(key, digits, config) : -1;
}

static int parse_time(const struct key *key, const char *value, struct config *config)
{
    uint64_t ms = 0;

    if (text_parse_duration_ms(value, &ms) < 0 || ms < key->min || ms > key->max)
        return -1;
    *(uint32_t *)field(key, config) = (uint32_t)ms;
    return 0;
}

/* Each choice is a list of the words for it. */
static int choose(const char *value, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (choices[i] && text_is_word(value, choices[i]))
            return (int)i;
    }
    return -1;
}

static int parse_policy(const struct key *, const char *value, struct config *config)
{
    static const char *const choices[] = {"none", "link bylink", "port byport"};
    int choice = choose(value, choices, ARRAY_LENGTH(choices));

    config->policy = (enum policy)choice;
    return choice;
}

static int parse_transport(const struct key *, const char *value, struct config *config)
{
    static const char *const choices[] = {"auto", "infiniband ib", "omnipath omni-path opa",
                                          "host ethernet roce"};
    int choice = choose(value, choices, ARRAY_LENGTH(choices));

    config->transport = (enum transport_kind)choice;
    return choice;
}

static int parse_drain(const struct key *, const char *value, struct config *config)
{
    static const char *const choices[] = {[VERDICT_DEGRADED] = "degraded yes on true",
                                          [VERDICT_DOWN] = "down",
                                          [VERDICTS] = "no off false never"};
    int choice = choose(value, choices, ARRAY_LENGTH(choices));

    config->drain = (enum verdict)choice;
    return choice;
}

static int parse_rate(const struct key *, const char *value, struct config *config)
{
    struct rate_rule rule;
    const char *pattern = rate_parse(value, &rule.rate);

    if (!pattern || config->rate_count == CONFIG_RATES_MAX)
        return -1;
    pattern += strspn(pattern, " \t");
    if (strlen(pattern) >= sizeof(rule.pattern))
        return -1;
    snprintf(rule.pattern, sizeof(rule.pattern), "%s", pattern[0] ? pattern : "*");
    config->rates[config->rate_count++] = rule;
    return 0;
}

#define AT(member) offsetof(struct config, member)
#define TEXT_AT(member) AT(member), 0, sizeof(defaults.member)

static const struct key keys[] = {
    {"snapshot", parse_path, TEXT_AT(snapshot), "a file's path"},
    {"transport", parse_transport, 0, 0, 0, "auto, infiniband, omnipath or host"},
    {"device", parse_text, TEXT_AT(device), "an adapter's name, such as mlx5_0"},
    {"port", parse_number, AT(port), 1, FABRIC_PORTS_MAX, "a number from 1 to 254"},
    {"m-key-file", parse_text, TEXT_AT(m_key_file), "a file's path"},
    {"vs-key-file", parse_text, TEXT_AT(vs_key_file), "a file's path"},
    {"sysfs", parse_path, TEXT_AT(sysfs), "a directory's path"},
    {"ports", parse_text, TEXT_AT(ports), "names such as mlx5_0 mlx5_1/2 eth2"},
    {"rail", parse_rail, TEXT_AT(rail), "up to 31 letters and digits"},
    {"policy", parse_policy, 0, 0, 0, "none, link or port"},
    {"parallel", parse_number, AT(parallel), 1, CONFIG_PARALLEL_MAX, "a number from 1 to 256"},
    {"timeout", parse_time, AT(timeout_ms), 10, MINUTE_MS, "a time from 10ms to 1m"},
    {"timeout-budget", parse_time, AT(timeout_budget_ms), 0, WEEK_MS, "a time, or unlimited"},
    {"interval", parse_time, AT(interval_ms), 1000, WEEK_MS, "a time from 1s to 7d"},
    {"sensor-interval", parse_time, AT(sensor_interval_ms), 1000, WEEK_MS, "a time from 1s to 7d"},
    {"rate", parse_rate, 0, 0, 0,
     "a rate such as " RATE_FORMS ", then a pattern if you like, up to 64 times"},
    {"error-limit", parse_number, AT(error_limit), 1, UINT32_MAX, "a number from 1"},
    {"flap-limit", parse_number, AT(flap_limit), 1, UINT32_MAX, "a number from 1"},
    {"window", parse_time, AT(window_ms), 1000, WEEK_MS, "a time from 1s to 7d"},
    {"drain", parse_drain, 0, 0, 0, "no, down or degraded"},
    {"drain-limit", parse_percent, AT(drain_limit_percent), 1, 50, "a share from 1% to 50%"},
};

/* "m_key_file" and "MKeyFile" are "m-key-file" too. */
static bool is_named(const char *typed, const char *name)
{
    while (true) {
        typed += strspn(typed, "-_ ");
        name += strspn(name, "-");
        if (!*name || tolower((uint8_t)*typed) != *name)
            return !*typed && !*name;
        typed++;
        name++;
    }
}

int config_set(struct config *config, const char *key, const char *value, struct error *err)
{
    char shown[160];

    for (const struct key *it = keys; it < keys + ARRAY_LENGTH(keys); it++) {
        if (!is_named(key, it->name))
            continue;
        if (it->parse(it, value, config) >= 0)
            return 0;
        text_escape(shown, sizeof(shown), value, strlen(value));
        return error_set(err, "%s cannot be '%s'; write %s", it->name, shown, it->form);
    }
    text_escape(shown, sizeof(shown), key, strlen(key));
    error_set(err, "there is no key '%s'; the keys are", shown);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        TEXT_APPEND(err->text, "%s %s", i > 0 ? "," : "", keys[i].name);
    return -1;
}

struct parsing {
    struct config *config;
    struct error err;
};

static int on_setting(void *arg, const char *, const char *key, const char *value)
{
    struct parsing *parsing = arg;
    size_t length = strlen(value);
    bool is_quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    char bare[LINE_LENGTH_MAX + 1];

    snprintf(bare, sizeof(bare), "%.*s", (int)(is_quoted ? length - 2 : length), value + is_quoted);
    return config_set(parsing->config, key, bare, &parsing->err) == 0;
}

/* Line by line, as inih would join an indented one to the last, and knows no '#' within one. */
static int parse_lines(char *text, struct config *config, struct error *err)
{
    unsigned number = 0;

    for (char *line = nullptr; (line = strsep(&text, "\n"));) {
        struct parsing parsing = {config, {"write KEY = VALUE"}};

        number++;
        line[strcspn(line, "#")] = '\0';
        if (strlen(line) > LINE_LENGTH_MAX)
            return error_set(err, "line %u is past %d characters", number, LINE_LENGTH_MAX);
        if (ini_parse_string(line, on_setting, &parsing) != 0)
            return error_set(err, "line %u: %s", number, parsing.err.text);
    }
    return 0;
}

int config_read(struct config *config, const char *path, struct error *err)
{
    struct error cause;
    struct buffer *contents = file_read(path ? path : FABRIC_CONFIG, FILE_MAX, &cause);

    *config = defaults;
    if (!contents && !path && errno == ENOENT)
        return 0;

    char *text = contents ? file_text(contents, &cause) : nullptr;
    int result = text ? parse_lines(text, config, &cause) : -1;

    buffer_release(contents);
    return result == 0 ? 0 : error_set(err, "%s: %s", path ? path : FABRIC_CONFIG, cause.text);
}

static int parse_key(const char *text, uint64_t *key, struct error *err)
{
    char *end = nullptr;

    text += strspn(text, " \t\n");
    errno = 0;
    *key = strtoull(text, &end, 16);
    if (strncasecmp(text, "0x", 2) != 0 || errno != 0 || end[strspn(end, " \t\n")])
        return error_set(err, "it must hold only the key, in hex after 0x");
    return 0;
}

int config_read_key(const char *path, uint64_t *key, struct error *err)
{
    struct stat status;
    struct error cause;

    *key = 0;
    if (!path[0])
        return 0;
    if (stat(path, &status) == 0 && (status.st_uid != 0 || status.st_mode & (S_IRWXG | S_IRWXO)))
        return error_set(err, "%s: only root may read a key; chown it to root, and chmod it to 600",
                         path);

    struct buffer *contents = file_read(path, FILE_MAX, &cause);
    const char *text = contents ? file_text(contents, &cause) : nullptr;
    int result = text ? parse_key(text, key, &cause) : -1;

    buffer_release(contents);
    return result == 0 ? 0 : error_set(err, "%s: %s", path, cause.text);
}
