#include "cli/step.h"

#include "common/must.h"
#include "mpi/spawn/plan.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* A list for exec, of strings that lie end to end. */
static char **list_of(const struct buffer *strings)
{
    char **list = must_allocate(strings->length + 1, sizeof(*list));
    char **next = list;

    for (struct reader rest = reader_of(strings->data, strings->length); rest.left > 0;)
        *next++ = (char *)reader_string(&rest);
    return list;
}

/* The caller's, less what describes its own step; and where this host finds Slurm. */
static void put_environment(struct buffer *environment, struct reader plan, const char *text)
{
    const char *ticket = plan_find(plan, PLAN_TICKET);

    for (const char *it = nullptr; (it = plan_next(&plan, PLAN_INHERITED));) {
        if (!plan_is_steps_own(it))
            buffer_put_string(environment, it);
    }
    for (char **it = environ; *it; it++) {
        if (strncmp(*it, "SLURM_CONF", strlen("SLURM_CONF")) == 0)
            buffer_put_string(environment, *it);
    }
    if (ticket)
        buffer_put_format(environment, PLAN_PARENT_VARIABLE "=%s", ticket);
    buffer_put_format(environment, PLAN_VARIABLE "=%s", text);
}

/* The hosts may be too many for an argument. */
static int write_hosts(const struct placement *placement)
{
    int file = memfd_create("rigging-hosts", 0);
    FILE *lines = must_have(fdopen(dup(file), "w"));

    for (uint32_t rank = 0; rank < placement->count; rank++)
        fprintf(lines, "%s\n", placement->nodes[rank]->name);
    fclose(lines);
    return file;
}

/* The step overlaps the others and is bound to no core, so Slurm has no reason to hold it back. */
static void put_arguments(struct buffer *arguments, struct reader plan,
                          const struct allocation *allocation, const struct placement *placement)
{
    static const char fixed[] =
        "srun\0--mpi=auto\0--overlap\0--overcommit\0--whole\0--cpu-bind=none\0--distribution="
        "arbitrary\0--immediate=30\0--export=ALL\0--chdir=/";
    const char *program = plan_find(plan, PLAN_ARGUMENT);

    buffer_put(arguments, fixed, sizeof(fixed));
    buffer_put_format(arguments, "--jobid=%u",
                      allocation->leader ? allocation->leader : allocation->job);
    if (allocation->leader)
        buffer_put_format(arguments, "--het-group=%u", allocation->part);
    buffer_put_format(arguments, "--ntasks=%u", placement->count);
    buffer_put_format(arguments, "--nodelist=/proc/self/fd/%d", write_hosts(placement));
    buffer_put_format(arguments, "--job-name=%.*s", (int)strcspn(basename(program), "\n|"),
                      basename(program));
    if (plan_find(plan, PLAN_PARENT))
        buffer_put_string(arguments, "--input=none");
    for (const char *option = nullptr; (option = plan_next(&plan, PLAN_OPTION));)
        buffer_put_string(arguments, option);
    buffer_put_string(arguments, LIBEXEC_DIR "/rigging-child");
}

int step_exec(struct reader plan, const struct allocation *allocation,
              const struct placement *placement, struct error *err)
{
    struct buffer *text = plan_to_text(plan);
    struct buffer *arguments = buffer_create();
    struct buffer *environment = buffer_create();
    const char *srun = plan_find(plan, PLAN_SRUN);

    put_environment(environment, plan, (const char *)text->data);
    put_arguments(arguments, plan, allocation, placement);

    char **argv = list_of(arguments);
    char **envp = list_of(environment);

    error_set(err, "its commands, arguments and keys take more than %d KiB. Put them in a file",
              PLAN_TEXT_MAX >> 10);
    if (text->length <= PLAN_TEXT_MAX && execvpe(srun ? srun : "srun", argv, envp) < 0)
        error_set(err, "cannot run srun: %m");
    free(argv);
    free(envp);
    buffer_release(environment);
    buffer_release(arguments);
    buffer_release(text);
    return -1;
}
