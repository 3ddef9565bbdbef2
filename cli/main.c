#include "cli/srig.h"
#include "common/array.h"

#include <argp.h>
#include <err.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char *argv[]);
    const char *summary; /* NULL if it is not for users */
} subcommands[] = {
    {"ps", srig_ps, "Show each rank's process tree"},
    {"stat", srig_stat, "Show each rank's accounts"},
    {"events", srig_events, "Follow the ranks' events"},
    {"suspend", srig_suspend, "Freeze ranks"},
    {"resume", srig_resume, "Thaw ranks"},
    {"kill", srig_kill, "Kill or signal ranks"},
    {"wait", srig_wait, "Wait until the ranks' trees are empty"},
    {"limit", srig_limit, "Show or change the ranks' limits"},
    {"spawn", srig_spawn, "Start programs as one MPI world"},
    {"steps", srig_steps, NULL},
};

static void list_subcommands(FILE *out)
{
    fputs("Usage: srig COMMAND [OPTION...] [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
        if (subcommands[i].summary)
            fprintf(out, "  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
    }
    fputs("\nFor a command's options: srig COMMAND --help\n", out);
}

static int dispatch(int argc, char *argv[])
{
    static char title[32];
    const char *name = argc > 1 ? argv[1] : "";

    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
        if (strcasecmp(name, subcommands[i].name) != 0)
            continue;
        snprintf(title, sizeof(title), "srig %s", subcommands[i].name);
        argv[1] = title;
        return subcommands[i].run(argc - 1, argv + 1);
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts(PACKAGE_STRING);
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
               strcmp(name, "help") == 0) {
        list_subcommands(stdout);
    } else {
        if (name[0])
            warnx("there is no command '%s'", name);
        list_subcommands(stderr);
        return SRIG_EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
    setlocale(LC_CTYPE, "");
    argp_err_exit_status = SRIG_EXIT_USAGE;

    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        err(EXIT_FAILURE, "cannot write the output");
    return status;
}
