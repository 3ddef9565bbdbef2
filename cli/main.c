#include "cli/srig.h"

#include <argp.h>
#include <err.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct srig_command subcommands[] = {
    {"ps", srig_ps, "Show each rank's process tree"},
    {"stat", srig_stat, "Show each rank's accounts"},
    {"events", srig_events, "Follow the ranks' events"},
    {"suspend", srig_suspend, "Freeze ranks"},
    {"resume", srig_resume, "Thaw ranks"},
    {"kill", srig_kill, "Kill or signal ranks"},
    {"wait", srig_wait, "Wait until the ranks' trees are empty"},
    {"limit", srig_limit, "Show or change the ranks' limits"},
    {"spawn", srig_spawn, "Start programs as one MPI world"},
    {"impi", srig_impi, "Join separate jobs into one world"},
    {"fabric", srig_fabric, "Check the fabric's cables"},
    {"doctor", srig_doctor, "Check that this host is set up right"},
    {"steps", srig_steps, nullptr},
    {},
};

static void list_commands(const char *title, const struct srig_command *commands, FILE *out)
{
    fprintf(out, "Usage: %s COMMAND [OPTION...] [ARGUMENT...]\n\n", title);
    for (const struct srig_command *it = commands; it->name; it++) {
        if (it->summary)
            fprintf(out, "  %-10s%s\n", it->name, it->summary);
    }
    fprintf(out, "\nFor a command's options: %s COMMAND --help\n", title);
}

int srig_dispatch(const char *title, const struct srig_command *commands, int argc, char *argv[])
{
    const char *name = argc > 1 ? argv[1] : "";
    char subtitle[32];

    if (argc > 2 && strcmp(name, "help") == 0) {
        memmove(&argv[1], &argv[2], (size_t)(argc - 2) * sizeof(*argv));
        argv[argc - 1] = (char *)"--help";
        name = argv[1];
    }
    for (const struct srig_command *it = commands; it->name; it++) {
        if (strcasecmp(name, it->name) != 0)
            continue;
        snprintf(subtitle, sizeof(subtitle), "%s %s", title, it->name);
        argv[1] = subtitle;

        int status = it->run(argc - 1, argv + 1);

        argv[1] = (char *)name;
        return status;
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts(PACKAGE_STRING);
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
               strcmp(name, "help") == 0) {
        list_commands(title, commands, stdout);
    } else {
        if (name[0])
            warnx("there is no command '%s'", name);
        list_commands(title, commands, stderr);
        return SRIG_EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
    setlocale(LC_CTYPE, "");
    argp_err_exit_status = SRIG_EXIT_USAGE;

    int status = srig_dispatch("srig", subcommands, argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        err(EXIT_FAILURE, "cannot write the output");
    return status;
}
