/* The values of --contain, as users, sites and srig write them: "mem=2G,procs=64". */
#ifndef RIGGING_LIMITS_H
#define RIGGING_LIMITS_H

#include "common/error.h"

#include <stdint.h>

/* Sizes are in bytes, and times in microseconds. */
enum limit {
    LIMIT_MEM,
    LIMIT_PROCS,
    LIMIT_CPU_TIME,
    LIMIT_WALL_TIME,
    LIMIT_PROC_MEM,
    LIMIT_PROC_CPU_TIME,
    LIMIT_WARN_MEM,
    LIMIT_WARN_PROCS,
    LIMIT_WARN_CPU_TIME,
    LIMIT_WARN_WALL_TIME,
    LIMIT_ON_FAIL, /* not a limit, but written with them */
    LIMIT_KEYS,
    LIMITS = LIMIT_ON_FAIL
};

/* A value is 0 if it was not given, an amount, or one of these. */
constexpr uint64_t LIMIT_NONE = UINT64_MAX;
constexpr uint64_t LIMIT_SHARE = UINT64_MAX - 1;

enum {
    LIMIT_FAIL_STEP = 1,
    LIMIT_FAIL_TASK
};

enum {
    LIMITS_TEXT_MAX = 512
};

struct limits {
    uint64_t of[LIMIT_KEYS];
};

/* A site's say. */
struct limits_policy {
    struct limits defaults;
    struct limits ceilings;
    bool always; /* contain steps that do not ask for it */
};

struct limits_text {
    char text[LIMITS_TEXT_MAX];
};

/* Change the values that the text names. The error shows the right form. */
int limits_parse(const char *text, struct limits *limits, struct error *err);

/* Change the values that `over` gives. */
void limits_merge(struct limits *limits, const struct limits *over);

/* Refuse what is asked above a ceiling. Else give it, on the defaults and under the ceilings. */
int limits_grant(const struct limits_policy *policy, const struct limits *asked,
                 struct limits *granted, struct error *err);

/* Turn LIMIT_SHARE into an amount, under any ceiling. */
void limits_share_out(struct limits *limits, const struct limits *ceilings, uint64_t share);

static inline bool limits_have(const struct limits *limits, enum limit limit)
{
    return limits->of[limit] != 0 && limits->of[limit] != LIMIT_NONE;
}

static inline bool limit_only_warns(enum limit limit)
{
    return limit >= LIMIT_WARN_MEM;
}

/* The limit that a warning is the milder form of, or else the limit itself. */
static inline enum limit limit_enforced_form(enum limit limit)
{
    return limit_only_warns(limit) ? (enum limit)(limit - LIMIT_WARN_MEM) : limit;
}

const char *limit_name(enum limit limit);
struct limits_text limit_format(const struct limits *limits, enum limit limit); /* "64M" */
struct limits_text limits_format(const struct limits *limits); /* all that are given */

#endif
