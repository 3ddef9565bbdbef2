/*
 * An option given to sbatch or salloc comes back in srun as a call before those for srun's own, so
 * later calls override earlier ones. A variable counts only where no option has spoken.
 */
#include "spank/options.h"

#include "common/array.h"
#include "common/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum choice {
    UNSAID,
    YES,
    NO
};

/* What one source has said. */
struct wishes {
    bool has_mpi_timeout;
    uint32_t mpi_timeout_s;
    enum choice mpi_timing;
    enum choice contain;
    struct limits limits;
    enum choice report;
    char events_file[PATH_MAX];
    enum choice has_impi;
    struct impi_terms impi;
    bool has_fabric;
    bool requires_fabric;
    bool reports_fabric;
};

static struct {
    int argc;
    char **argv;
    struct wishes given;
    struct wishes inherited; /* from the variables */
    struct options settled;
    unsigned parts;
} state;

static enum choice read_choice(const char *value)
{
    if (text_is_word(value, "on yes true") || strcmp(value, "1") == 0 || !value[0])
        return YES;
    return text_is_word(value, "off no false") || strcmp(value, "0") == 0 ? NO : UNSAID;
}

static int refuse(const char *value, const char *remedy, struct error *err)
{
    char shown[160];

    text_escape(shown, sizeof(shown), value, strlen(value));
    return error_set(err, "'%s' %s", shown, remedy);
}

static int take_mpi_timeout(const char *value, struct wishes *wishes, struct error *err)
{
    wishes->has_mpi_timeout = true;
    if (text_parse_duration(value, &wishes->mpi_timeout_s) < 0)
        return refuse(value, "is not a time; write " TEXT_DURATION_FORMS, err);
    return 0;
}

static int take_contain(const char *value, struct wishes *wishes, struct error *err)
{
    enum choice choice = read_choice(value);

    wishes->contain = choice == NO ? NO : YES;
    if (choice == NO)
        wishes->limits = (struct limits){};
    return choice == UNSAID ? limits_parse(value, &wishes->limits, err) : 0;
}

static int take_events(const char *value, struct wishes *wishes, struct error *err)
{
    if (!value[0] || strlen(value) >= sizeof(wishes->events_file))
        return refuse(value, "is not a file's name; write one such as events-%j.jsonl", err);
    memcpy(wishes->events_file, value, strlen(value) + 1);
    return 0;
}

static int take_switch(const char *value, enum choice *choice, struct error *err)
{
    *choice = read_choice(value);
    return *choice == UNSAID ? refuse(value, "is not valid; write on or off", err) : 0;
}

static int take_report(const char *value, struct wishes *wishes, struct error *err)
{
    return take_switch(value, &wishes->report, err);
}

static int take_mpi_timing(const char *value, struct wishes *wishes, struct error *err)
{
    return take_switch(value, &wishes->mpi_timing, err);
}

static int take_fabric(const char *value, struct wishes *wishes, struct error *err)
{
    const char *at = value;

    wishes->has_fabric = true;
    wishes->requires_fabric = wishes->reports_fabric = false;
    do {
        size_t length = strcspn(at, ",");
        char word[64];

        snprintf(word, sizeof(word), "%.*s", (int)length, at);
        if (!text_is_word(word, "require report off none"))
            return refuse(value, "is not valid; write require, report, require,report or off", err);
        wishes->requires_fabric |= text_is_word(word, "require");
        wishes->reports_fabric |= text_is_word(word, "report");
        at += length + (at[length] == ',');
    } while (*at);
    return 0;
}

static int take_impi(const char *value, struct wishes *wishes, struct error *err)
{
    wishes->has_impi = read_choice(value) == NO ? NO : YES;
    return wishes->has_impi == NO ? 0 : impi_terms_parse(value, &wishes->impi, err);
}

/* Only Slurm knows where plugstack.conf is, and how to read it. */
static int take_site(const char *, struct wishes *, struct error *err)
{
    struct settings site;

    if (settings_read(state.argc, state.argv, &site, err) < 0)
        return -1;
    printf("%u\n%u\n%s\n", site.agent.port_low, site.agent.port_high, site.agent.munge_socket);
    exit(EXIT_SUCCESS);
}

enum {
    NO_VALUE,
    NEEDS_VALUE,
    MAY_HAVE_VALUE
};

static const struct known_option {
    const char *name;
    const char *variable;
    int (*take)(const char *value, struct wishes *wishes, struct error *err);
    int has_value;
    const char *form;
    const char *usage;
} known[] = {
    {"mpi-timeout", "SLURM_RIGGING_MPI_TIMEOUT", take_mpi_timeout, NEEDS_VALUE, "TIME",
     "With --mpi=auto or pmgr: how long a collective waits for a missing rank."},
    {"mpi-timing", "SLURM_RIGGING_MPI_TIMING", take_mpi_timing, MAY_HAVE_VALUE, "on|off",
     "With --mpi=auto or pmgr: print where start-up time went."},
    {"contain", "SLURM_RIGGING_CONTAIN", take_contain, MAY_HAVE_VALUE, "LIMITS",
     "Contain each rank's process tree, under limits such as mem=2G,procs=64,cpu-time=1h,"
     "wall-time=2h,proc-mem=1G,proc-cpu-time=10m,warn-mem=1G,on-fail=task."},
    {"contain-events", "SLURM_RIGGING_CONTAIN_EVENTS", take_events, NEEDS_VALUE, "FILE",
     "Contain, and append the ranks' events to FILE as JSON lines."},
    {"contain-report", "SLURM_RIGGING_CONTAIN_REPORT", take_report, MAY_HAVE_VALUE, "on|off",
     "Contain, and print each rank's accounts at the end."},
    {"impi", "SLURM_RIGGING_IMPI", take_impi, NEEDS_VALUE, "TERMS",
     "Join other jobs in one world: name=NAME,client=0,clients=2, or server=HOST:PORT,client=0."},
    {"fabric", "SLURM_RIGGING_FABRIC", take_fabric, NEEDS_VALUE, "require,report",
     "Refuse to start on a link that is not ok; end with the links whose errors rose."},
    {"rigging-site", nullptr, take_site, NO_VALUE, nullptr,
     "Print what srig needs to know, and exit."},
};

/* The nodes get what srun has settled, in other ways. */
static int on_option(int index, const char *value, int remote)
{
    struct error err;

    /* That is how sbatch passes on an option that had no value. */
    if (!value || strcmp(value, "(null)") == 0)
        value = "";
    if (remote || known[index].take(value, &state.given, &err) == 0)
        return 0;
    slurm_error("rigging: --%s: %s", known[index].name, err.text);
    return -1;
}

void options_register(spank_t spank, int argc, char *argv[])
{
    state.argc = argc;
    state.argv = argv;
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        const struct known_option *option = &known[i];

        spank_option_register(spank,
                              &(struct spank_option){(char *)option->name, (char *)option->form,
                                                     (char *)option->usage, option->has_value,
                                                     (int)i, on_option});
    }
}

static int read_variables(void)
{
    struct error err;

    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        const char *value = known[i].variable ? getenv(known[i].variable) : nullptr;

        if (value && value[0] && known[i].take(value, &state.inherited, &err) < 0) {
            slurm_error("rigging: %s: %s", known[i].variable, err.text);
            return -1;
        }
    }
    return 0;
}

static void apply(const struct wishes *wishes, struct options *options)
{
    if (wishes->has_mpi_timeout) {
        options->has_mpi_timeout = true;
        options->mpi_timeout_s = wishes->mpi_timeout_s;
    }
    if (wishes->mpi_timing != UNSAID)
        options->mpi_timing = wishes->mpi_timing == YES;
    if (wishes->report != UNSAID)
        options->report = wishes->report == YES;
    if (wishes->events_file[0])
        options->events_file = wishes->events_file;
    if (wishes->has_impi != UNSAID)
        options->impi = wishes->has_impi == YES ? &wishes->impi : nullptr;
    if (wishes->has_fabric) {
        options->requires_fabric = wishes->requires_fabric;
        options->reports_fabric = wishes->reports_fabric;
    }
    limits_merge(&options->asked, &wishes->limits);
    options->contain |= wishes->contain == YES || options->report || options->events_file;
    if (wishes->contain == NO) {
        options->contain = options->report = false;
        options->events_file = nullptr;
        options->asked = (struct limits){};
    }
}

static int ask_site(struct options *options, struct error *err)
{
    struct settings site;
    struct limits granted;
    int result = settings_read(state.argc, state.argv, &site, err);

    if (site.contain.always && state.given.contain == NO)
        return error_set(err, "--contain=off: this site contains every step; leave the option out");
    options->contain |= site.contain.always;
    if (!options->contain)
        return 0;
    if (result < 0 || limits_grant(&site.contain, &options->asked, &granted, err) < 0)
        return -1;
    options->fails_step = granted.of[LIMIT_ON_FAIL] != LIMIT_FAIL_TASK;
    return 0;
}

int options_settle(void)
{
    struct options options = {};
    struct error err;

    if (read_variables() < 0)
        return -1;
    apply(&state.inherited, &options);
    apply(&state.given, &options);

    int result = ask_site(&options, &err);

    if (result == 0 && state.parts++ > 0 && spank_context() == S_CTX_LOCAL &&
        memcmp(&options.asked, &state.settled.asked, sizeof(options.asked)) != 0)
        result =
            error_set(&err, "the parts of a heterogeneous step share their limits; give "
                            "--contain before the first ':', and use srig limit for some ranks");
    if (result == 0 && options.impi && options.impi->server[0] && spank_context() == S_CTX_LOCAL)
        result = impi_key_find(options.impi->wants_no_key, &(struct impi_key){}, &err);
    state.settled = options;
    if (result < 0)
        slurm_error("rigging: %s", err.text);
    return result;
}

const struct options *options_get(void)
{
    return &state.settled;
}

void options_bequeath(char *heritage, size_t size)
{
    const struct options *options = &state.settled;
    const char *events = options->events_file;
    char directory[PATH_MAX] = "";
    FILE *out = fmemopen(heritage, size - 1, "w");

    if (!out)
        return;
    fprintf(out, "--contain=%s%c", options->contain ? limits_format(&options->asked).text : "off",
            0);
    if (events && (events[0] == '/' || getcwd(directory, sizeof(directory))))
        fprintf(out, "--contain-events=%s%s%s%c", directory, directory[0] ? "/" : "", events, 0);
    fprintf(out, "--fabric=off%c--impi=off%c", 0, 0);
    if (options->has_mpi_timeout)
        fprintf(out, "--mpi-timeout=%us%c", options->mpi_timeout_s, 0);
    fclose(out);
}

int options_open_events(uint32_t job, uint32_t step, struct error *err)
{
    char path[PATH_MAX + 16];
    char shown[256];
    size_t used = 0;

    for (const char *at = state.settled.events_file; *at && used < PATH_MAX; at++) {
        if (at[0] == '%' && (at[1] == 'j' || at[1] == 's')) {
            used +=
                (size_t)snprintf(path + used, sizeof(path) - used, "%u", *++at == 'j' ? job : step);
        } else {
            path[used++] = *at;
            at += at[0] == '%' && at[1] == '%';
        }
    }
    path[used] = '\0';
    text_escape(shown, sizeof(shown), path, used);

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);

    if (fd < 0)
        return error_set(err, "--contain-events: cannot write to '%s': %m", shown);
    return fd;
}
