/* What a user or an admin types. Every input is given to every parser. */
#include "spank/options.h"
#include "cli/target.h"
#include "common/array.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPTIONS_MAX = 32,
    ARGUMENTS_MAX = 16
};

FUZZ_FAKE(spank_option_register);
FUZZ_FAKE(spank_context);

static struct spank_option options[OPTIONS_MAX];
static size_t option_count;

spank_err_t fake_spank_option_register(spank_t, struct spank_option *option)
{
    assert(option_count < OPTIONS_MAX);
    if (option->has_arg)
        options[option_count++] = *option;
    return ESPANK_SUCCESS;
}

spank_context_t fake_spank_context(void)
{
    return S_CTX_ALLOCATOR;
}

static void try_values(const char *text)
{
    char shown[64];
    uint64_t value = 0;
    uint64_t again = 0;
    uint32_t highest = 0;

    text_escape(shown, sizeof(shown), text, strlen(text));
    assert(fuzz_is_printable(shown));
    if (text_parse_size(text, &value) == 0)
        assert(value % 1024 == 0);
    if (text_check_ranks(text, &highest) == 0)
        assert(text_lists_rank(text, highest) &&
               (highest == UINT32_MAX || !text_lists_rank(text, highest + 1)));
    if (text_parse_duration_ms(text, &value) < 0)
        return;
    text_format_duration_ms(shown, sizeof(shown), value);
    assert(text_parse_duration_ms(shown, &again) == 0 && again == value);
}

/* srun hands them to the nodes as text. */
static void try_limits(const char *text)
{
    struct limits limits = {};
    struct limits again = {};
    struct error err;

    if (fuzz_succeeds(limits_parse(text, &limits, &err), &err))
        assert(limits_parse(limits_format(&limits).text, &again, &err) == 0 &&
               memcmp(&limits, &again, sizeof(limits)) == 0);
}

static void try_impi(const char *text)
{
    struct impi_terms terms;
    struct impi_key key;
    struct error err;

    if (fuzz_succeeds(impi_terms_parse(text, &terms, &err), &err))
        assert(terms.client < IMPI_CLIENTS_MAX && !strchr(terms.name, '/') &&
               terms.name[0] != '.' && fuzz_is_printable(terms.server));

    /* setenv would keep every value. */
    static char variable[64];

    snprintf(variable, sizeof(variable), "IMPI_AUTH_KEY=%s", text);
    putenv(variable);
    fuzz_succeeds(impi_key_find(false, &key, &err), &err);
}

static void try_target(const char *text)
{
    struct target target;
    uint32_t highest = 0;

    if (target_parse(text, &target) == 0)
        assert(target.job > 0 &&
               (!target.ranks[0] || text_check_ranks(target.ranks, &highest) == 0));
}

/* The first word is each option's value, and the others are the line in plugstack.conf. */
static void try_options(char *text)
{
    char *argv[ARGUMENTS_MAX];
    char heritage[sizeof(((struct control_setup *)nullptr)->heritage)] = "";
    int argc = 0;

    while (text && argc < ARGUMENTS_MAX)
        argv[argc++] = strsep(&text, " ");
    option_count = 0;
    options_register(nullptr, argc - 1, argv + 1);
    for (size_t i = 0; i < option_count; i++)
        options[i].cb(options[i].val, "off", false);
    for (size_t i = 0; i < option_count; i++)
        options[i].cb(options[i].val, argv[0], false);
    if (options_settle() == 0)
        options_bequeath(heritage, sizeof(heritage));
}

void fuzz_one(struct reader input)
{
    char *text = fuzz_text(input);

    try_values(text);
    try_limits(text);
    try_impi(text);
    try_target(text);
    try_options(text);
    free(text);
}

void fuzz_sow(void)
{
    static const char *const seeds[] = {
        "1.5GiB",
        "mem=4500.1G",
        "mem=1024.5T",
        "1d2h30m0.5s7ms",
        "1-00:30:00",
        "unlimited",
        "0,4-7",
        "123_4.5:0,4-7",
        "require,report",
        "mem=share,procs=64,cpu-time=1h,wall_time=90s,proc-mem=1G,proc-cpu-time=10,on-fail=task",
        "warn-mem=512,warn-procs=none,warn-cpu-time=1:30,warn-wall-time=2 days",
        "name=Climate,client=0,clients=2,timeout=5m,memory=64M,interface=ib0,mpi=apart",
        "server=[::1]:9000,client=1,auth=none,packet=4K,ackmark=2,hiwater=8",
        "mem=2G contain=always contain-default=procs=512 contain-max=mem=64G,procs=4096",
        "on mpi-timeout=10m node-timeout=2m fanout=32 ports=60001-63000 munge-socket=/run/munge",
        "off fabric-prolog=off fabric-timeout=500ms",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(seeds); i++)
        sow("t.", seeds[i]);
}
