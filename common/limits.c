#include "common/limits.h"

#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    PROCS_MAX = 1 << 22, /* the kernel has no more pids */
    SIZE_MIN = 1 << 20,
};

struct form {
    int (*parse)(const char *text, uint64_t *value);
    void (*format)(char *out, size_t size, uint64_t value);
    const char *help;
};

static int parse_size(const char *text, uint64_t *value)
{
    if (text_parse_size(text, value) < 0 || (*value != 0 && *value < SIZE_MIN))
        return -1;
    *value = *value ? *value : LIMIT_NONE;
    return 0;
}

static int parse_size_or_share(const char *text, uint64_t *value)
{
    *value = LIMIT_SHARE;
    return text_is_word(text, "share") ? 0 : parse_size(text, value);
}

static int parse_count(const char *text, uint64_t *value)
{
    uint32_t count = 0;
    int result =
        text_is_word(text, TEXT_UNLIMITED) ? 0 : text_parse_number(text, 1, PROCS_MAX, &count);

    *value = count ? count : LIMIT_NONE;
    return result;
}

static int parse_time(const char *text, uint64_t *value)
{
    uint64_t ms = 0;
    int result = text_parse_duration_ms(text, &ms);

    *value = ms ? ms * 1000 : LIMIT_NONE;
    return result;
}

static int parse_scope(const char *text, uint64_t *value)
{
    *value = text_is_word(text, "task") ? LIMIT_FAIL_TASK : LIMIT_FAIL_STEP;
    return text_is_word(text, "step task") ? 0 : -1;
}

/* In the largest unit that loses nothing. */
static void format_size(char *out, size_t size, uint64_t bytes)
{
    const char *unit = "KMGT";

    for (bytes >>= 10; unit[1] && bytes % 1024 == 0; bytes >>= 10)
        unit++;
    snprintf(out, size, "%" PRIu64 "%c", bytes, *unit);
}

static void format_count(char *out, size_t size, uint64_t count)
{
    snprintf(out, size, "%" PRIu64, count);
}

static void format_time(char *out, size_t size, uint64_t us)
{
    text_format_duration_ms(out, size, us / 1000);
}

static void format_scope(char *out, size_t size, uint64_t scope)
{
    snprintf(out, size, scope == LIMIT_FAIL_TASK ? "task" : "step");
}

#define SIZES "a size from 1M to 1024T: 2G, 500M, a number of megabytes"

static const struct form tree_size = {parse_size_or_share, format_size,
                                      SIZES ", share, or unlimited"};
static const struct form process_size = {parse_size, format_size, SIZES ", or unlimited"};
static const struct form count = {parse_count, format_count, "a number from 1, or unlimited"};
static const struct form duration = {parse_time, format_time, "a time: " TEXT_DURATION_FORMS};
static const struct form scope = {parse_scope, format_scope, "step or task"};

static const struct {
    const char *name;
    const struct form *form;
} keys[LIMIT_KEYS] = {
    [LIMIT_MEM] = {"mem", &tree_size},
    [LIMIT_PROCS] = {"procs", &count},
    [LIMIT_CPU_TIME] = {"cpu-time", &duration},
    [LIMIT_WALL_TIME] = {"wall-time", &duration},
    [LIMIT_PROC_MEM] = {"proc-mem", &process_size},
    [LIMIT_PROC_CPU_TIME] = {"proc-cpu-time", &duration},
    [LIMIT_WARN_MEM] = {"warn-mem", &tree_size},
    [LIMIT_WARN_PROCS] = {"warn-procs", &count},
    [LIMIT_WARN_CPU_TIME] = {"warn-cpu-time", &duration},
    [LIMIT_WARN_WALL_TIME] = {"warn-wall-time", &duration},
    [LIMIT_ON_FAIL] = {"on-fail", &scope},
};

const char *limit_name(enum limit limit)
{
    return keys[limit].name;
}

static int parse_item(char *item, struct limits *limits, struct error *err)
{
    char shown[160];
    char *value = item;

    text_escape(shown, sizeof(shown), item, strlen(item));
    strsep(&value, "=");
    for (char *bar = item; (bar = strchr(bar, '_'));)
        *bar = '-';
    for (enum limit limit = 0; limit < LIMIT_KEYS; limit++) {
        const struct form *form = keys[limit].form;

        if (!text_is_word(item, keys[limit].name))
            continue;
        if (value && form->parse(value, &limits->of[limit]) == 0)
            return 0;
        return error_set(err, "'%s' is not valid; %s= takes %s", shown, keys[limit].name,
                         form->help);
    }
    return error_set(err,
                     "'%s' is not a limit; write mem=2G,procs=64 or the like, with mem, procs, "
                     "cpu-time, wall-time, their warn- forms, proc-mem, proc-cpu-time or on-fail",
                     shown);
}

int limits_parse(const char *text, struct limits *limits, struct error *err)
{
    struct limits parsed = *limits;
    struct limits_text copy;

    if (strlen(text) >= sizeof(copy.text))
        return error_set(err, "the limits take more than %zu characters", sizeof(copy.text) - 1);
    memcpy(copy.text, text, strlen(text) + 1);
    for (char *rest = copy.text, *item = nullptr; (item = strsep(&rest, ","));) {
        if (item[strspn(item, " \t\r\n")] && parse_item(item, &parsed, err) < 0)
            return -1;
    }
    *limits = parsed;
    return 0;
}

void limits_merge(struct limits *limits, const struct limits *over)
{
    for (enum limit limit = 0; limit < LIMIT_KEYS; limit++) {
        if (over->of[limit] != 0)
            limits->of[limit] = over->of[limit];
    }
}

/* A share's size is known only on the node, so it is left for limits_share_out to compare. */
int limits_grant(const struct limits_policy *policy, const struct limits *asked,
                 struct limits *granted, struct error *err)
{
    const struct limits *ceilings = &policy->ceilings;

    *granted = policy->defaults;
    limits_merge(granted, asked);
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        uint64_t *value = &granted->of[limit];

        if (!limits_have(ceilings, limit) || *value == LIMIT_SHARE)
            continue;
        if (asked->of[limit] > ceilings->of[limit])
            return error_set(err, "%s=%s is above this site's ceiling; ask for %s=%s or less",
                             keys[limit].name, limit_format(asked, limit).text, keys[limit].name,
                             limit_format(ceilings, limit).text);
        if (*value == 0 || *value > ceilings->of[limit])
            *value = ceilings->of[limit];
    }
    return 0;
}

void limits_share_out(struct limits *limits, const struct limits *ceilings, uint64_t share)
{
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        uint64_t ceiling = ceilings->of[limit] == LIMIT_SHARE ? share : ceilings->of[limit];

        if (limits->of[limit] == LIMIT_SHARE)
            limits->of[limit] = share;
        if (ceiling != 0)
            limits->of[limit] = MIN(limits->of[limit], ceiling);
    }
}

struct limits_text limit_format(const struct limits *limits, enum limit limit)
{
    struct limits_text out = {"unlimited"};

    if (limits->of[limit] == LIMIT_SHARE)
        return (struct limits_text){"share"};
    if (limits_have(limits, limit))
        keys[limit].form->format(out.text, sizeof(out.text), limits->of[limit]);
    return out;
}

struct limits_text limits_format(const struct limits *limits)
{
    struct limits_text out = {""};
    size_t used = 0;

    for (enum limit limit = 0; limit < LIMIT_KEYS; limit++) {
        if (limits->of[limit] != 0)
            used += (size_t)snprintf(out.text + used, sizeof(out.text) - used, "%s%s=%.24s",
                                     used ? "," : "", keys[limit].name,
                                     limit_format(limits, limit).text);
    }
    return out;
}
