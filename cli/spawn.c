/* srig spawn. With only --plan, a root agent gives it a rank's request on standard input. */
#include "cli/srig.h"
#include "cli/step.h"
#include "common/must.h"
#include "common/table.h"
#include "common/text.h"
#include "mpi/spawn/plan.h"

#include <argp.h>
#include <err.h>
#include <sys/stat.h>
#include <unistd.h>

struct wishes {
    bool dry_run;
    bool json;
    const char *count;
    const char *hosts; /* these last from command to command */
    enum plan_word hosts_word;
    const char *wdir;
    const char *path;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct wishes *wishes = state->input;
    uint32_t count = 0;

    if (key == 'n' && text_parse_number(text, 1, PLAN_RANKS_MAX, &count) < 0)
        argp_error(state, "'%s' is not a count of ranks; write a number from 1 to %d", text,
                   PLAN_RANKS_MAX);
    switch (key) {
    case 'n':
        wishes->count = text;
        return 0;
    case PLAN_HOSTS:
    case PLAN_HOSTFILE:
        wishes->hosts = text;
        wishes->hosts_word = (enum plan_word)key;
        return 0;
    case PLAN_WDIR:
    case PLAN_PATH:
        *(key == PLAN_WDIR ? &wishes->wdir : &wishes->path) = text;
        return 0;
    case 'd':
    case 'j':
    case 'J':
        *(key == 'd' ? &wishes->dry_run : &wishes->json) = true;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a program");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void read_command(int argc, char *argv[], struct wishes *wishes, struct buffer *plan)
{
    static const struct argp_option options[] = {
        {"ntasks", 'n', "COUNT", 0, "Ranks of this command (1)", 0},
        {"np", 0, nullptr, OPTION_ALIAS, nullptr, 0}, /* mpirun's */
        {"hostfile", PLAN_HOSTFILE, "FILE", 0, "Place this command and the next ones by the file",
         0},
        {"host", PLAN_HOSTS, "LIST", 0, "Likewise, by a list such as n1:2,n[2-3]", 0},
        {"wdir", PLAN_WDIR, "DIRECTORY", 0, "Run this command there", 0},
        {"path", PLAN_PATH, "PATH", 0, "Look for this program there first", 0},
        {"dry-run", 'd', nullptr, 0, "Print the placement, and start nothing", 0},
        {"json", 'j', nullptr, 0, "With --dry-run: print it as JSON", 0},
        {nullptr, 'J', nullptr, OPTION_ALIAS, nullptr, 0},
        {},
    };
    static const struct argp parser = {
        options, parse, "PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM...]",
        .doc = "Start programs as one MPI world, in a step of this job."};
    int first = 0;

    wishes->count = "1";
    wishes->wdir = wishes->path = nullptr;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_LONG_ONLY, &first, wishes);
    plan_put(plan, PLAN_COUNT, wishes->count);
    for (int i = first; i < argc; i++)
        plan_put(plan, PLAN_ARGUMENT, argv[i]);
    if (wishes->hosts)
        plan_put(plan, wishes->hosts_word, wishes->hosts);
    if (wishes->wdir)
        plan_put(plan, PLAN_WDIR, wishes->wdir);
    if (wishes->path)
        plan_put(plan, PLAN_PATH, wishes->path);
}

static void read_arguments(int argc, char *argv[], struct wishes *wishes, struct buffer *plan)
{
    char *directory = getcwd(nullptr, 0);
    char *title = argv[0];

    if (!directory)
        err(EXIT_FAILURE, "cannot find the working directory");
    plan_put(plan, PLAN_DIRECTORY, directory);
    free(directory);
    if (getenv("SLURM_JOB_ID"))
        plan_put(plan, PLAN_JOB, getenv("SLURM_JOB_ID"));
    for (char **it = environ; *it; it++)
        plan_put(plan, PLAN_INHERITED, *it);
    for (int start = 0, end = 1; start < argc; start = end++) {
        while (end < argc && strcmp(argv[end], ":") != 0)
            end++;
        argv[start] = title;
        read_command(end - start, argv + start, wishes, plan);
    }
}

static void read_plan(struct buffer *plan)
{
    struct stat file;

    if (fstat(STDIN_FILENO, &file) < 0 ||
        pread(STDIN_FILENO, buffer_extend(plan, (size_t)file.st_size), (size_t)file.st_size, 0) !=
            file.st_size)
        errx(SRIG_EXIT_USAGE, "--plan is for the agent beside srun");
}

static void print_placement(struct reader plan, const struct placement *placement, bool as_json)
{
    static const struct table_column columns[] = {{"RANK", "rank", TABLE_COUNT},
                                                  {"HOST", "host", TABLE_TEXT},
                                                  {"COMMAND", "command", TABLE_TEXT},
                                                  {}};
    struct table table = table_create(columns);
    struct plan_command command;

    for (uint32_t rank = 0; plan_next_command(&plan, &command);) {
        json_t *program = table_string(plan_find(command.words, PLAN_ARGUMENT));

        for (uint32_t end = rank + command.count; rank < end; rank++) {
            json_t *row = must_have(json_pack("{si ss sO}", "rank", rank, "host",
                                              placement->nodes[rank]->name, "command", program));

            if (as_json && fputs(rank == 0 ? "[\n" : ",\n", stdout) >= 0)
                json_dumpf(row, stdout, 0);
            else
                table_add(&table, row, nullptr);
            json_decref(row);
        }
        json_decref(program);
    }

    char *lines = table_finish(&table);

    puts(as_json ? "\n]" : lines);
    free(lines);
}

static uint32_t cpus_per_task(struct reader plan)
{
    static const char name[] = "SLURM_CPUS_PER_TASK=";
    uint32_t count = 1;

    for (const char *it = nullptr; (it = plan_next(&plan, PLAN_INHERITED));) {
        if (strncmp(it, name, strlen(name)) == 0)
            text_parse_number(it + strlen(name), 1, UINT16_MAX, &count);
    }
    return count;
}

static int carry_out(struct reader plan, const struct wishes *wishes, struct allocation *allocation,
                     struct placement *placement, struct error *err)
{
    const char *number = plan_find(plan, PLAN_JOB);
    uint32_t job = 0;

    if (wishes->json && !wishes->dry_run)
        return error_set(err, "--json is for --dry-run's placement; give both, or neither");
    if ((!number || text_parse_number(number, 1, UINT32_MAX, &job) < 0) && !wishes->dry_run)
        return error_set(err, "there is no job; run it under sbatch or salloc");
    if (allocation_load(allocation, job, cpus_per_task(plan), err) < 0 ||
        placement_make(plan, allocation, placement, err) < 0)
        return -1;
    if (wishes->dry_run) {
        print_placement(plan, placement, wishes->json);
        return 0;
    }
    if (placement->sharing > 0 && !plan_find(plan, PLAN_QUIET))
        fprintf(
            stderr,
            "rigging: spawn: no CPU is free for %u of %u new ranks, so they share those in use\n",
            placement->sharing, placement->count);
    /* That tells the agent to keep the next spawns quiet. */
    if (placement->sharing > 0 && plan_find(plan, PLAN_PARENT) && ftruncate(STDIN_FILENO, 0) < 0)
        return error_set(err, "cannot write to the agent: %m");
    return step_exec(plan, allocation, placement, err);
}

int srig_spawn(int argc, char *argv[])
{
    struct buffer *plan = buffer_create();
    struct allocation allocation = {};
    struct placement placement = {};
    struct wishes wishes = {.hosts_word = PLAN_HOSTS};
    struct error err;

    if (argc == 2 && strcmp(argv[1], "--plan") == 0)
        read_plan(plan);
    else
        read_arguments(argc, argv, &wishes, plan);

    int result =
        carry_out(reader_of(plan->data, plan->length), &wishes, &allocation, &placement, &err);

    if (result < 0)
        fprintf(stderr, "rigging: spawn: %s\n", err.text);
    free(placement.nodes);
    allocation_clear(&allocation);
    buffer_release(plan);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
