#include "common/limits.h"
#include "tests/unit/unit.h"

#include <string.h>

static const struct {
    const char *typed;
    const char *clean;
} spellings[] = {
    {"mem=2G,procs=64,cpu-time=1h,on-fail=task", "mem=2G,procs=64,cpu-time=1h,on-fail=task"},
    {" MEM = 2gb ,\tProcs=64,,\r", "mem=2G,procs=64"},
    {"mem=512", "mem=512M"},
    {"mem=1.5GiB", "mem=1536M"},
    {"mem=1G,mem=Share", "mem=share"},
    {"wall_time=1:30:00,cpu-time=90", "cpu-time=90m,wall-time=90m"},
    {"proc-cpu-time=0.25s,warn-wall-time=1-00:00:00", "proc-cpu-time=250ms,warn-wall-time=1d"},
    {"mem=0,procs=UNLIMITED", "mem=unlimited,procs=unlimited"},
};

static const struct {
    const char *typed;
    const char *remedy;
} mistakes[] = {
    {"mem=2X", "mem= takes a size"},
    {"mem=4k", "from 1M"},
    {"mem=2000000000", "to 1024T"},
    {"mem", "mem= takes"},
    {"mem=-1", "mem= takes"},
    {"mem=99999999999T", "mem= takes"},
    {"proc-mem=share", "proc-mem= takes"},
    {"procs=0", "a number from 1"},
    {"cpu-time=soon", "1:30:00"},
    {"on-fail=job", "step or task"},
    {"memory=1G", "is not a limit"},
    {"\x1b[2J=1", "'\\x1b[2J=1'"},
};

static struct limits parsed(const char *text)
{
    struct limits limits = {};
    struct error err;

    ck_assert_int_eq(limits_parse(text, &limits, &err), 0);
    return limits;
}

static void assert_limits(struct limits limits, const char *expected)
{
    const struct limits_text written = limits_format(&limits);

    ck_assert_str_eq(written.text, expected);
}

START_TEST(limits_are_read_as_people_write_them)
{
    assert_limits(parsed(spellings[_i].typed), spellings[_i].clean);
    assert_limits(parsed(spellings[_i].clean), spellings[_i].clean);
}

START_TEST(a_mistake_shows_the_form_and_changes_nothing)
{
    struct limits limits = parsed("mem=1G");
    struct error err;

    ck_assert_int_eq(limits_parse(mistakes[_i].typed, &limits, &err), -1);
    ck_assert_ptr_nonnull(strstr(err.text, mistakes[_i].remedy));
    assert_limits(limits, "mem=1G");
}

START_TEST(a_site_gives_defaults_and_ceilings)
{
    const struct limits_policy site = {parsed("procs=10,cpu-time=2h"), parsed("mem=1G,cpu-time=1h"),
                                       true};
    struct limits asked = parsed("procs=20");
    struct limits granted;
    struct error err;

    ck_assert_int_eq(limits_grant(&site, &asked, &granted, &err), 0);
    assert_limits(granted, "mem=1G,procs=20,cpu-time=1h");
    asked = parsed("mem=unlimited");
    ck_assert_int_eq(limits_grant(&site, &asked, &granted, &err), -1);
    ck_assert_ptr_nonnull(strstr(err.text, "ask for mem=1G or less"));
    asked = parsed("mem=share");
    ck_assert_int_eq(limits_grant(&site, &asked, &granted, &err), 0);
    limits_share_out(&granted, &site.ceilings, 4ULL << 30);
    assert_limits(granted, "mem=1G,procs=10,cpu-time=1h");
}

TCase *limits_case(void)
{
    TCase *tcase = tcase_create("limits");

    ADD_TABLE_TEST(tcase, limits_are_read_as_people_write_them, spellings);
    ADD_TABLE_TEST(tcase, a_mistake_shows_the_form_and_changes_nothing, mistakes);
    tcase_add_test(tcase, a_site_gives_defaults_and_ceilings);
    return tcase;
}
