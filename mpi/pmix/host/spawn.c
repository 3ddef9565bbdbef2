#include "mpi/pmix/host/host.h"
#include "mpi/spawn/plan.h"

#include <string.h>

/* Open MPI passes on only the info keys that it knows, under libpmix's names. */
static void put_directives(struct buffer *plan, const pmix_info_t info[], size_t count)
{
    static const char *const prefix = "pmix.";

    for (const pmix_info_t *it = info; it < info + count; it++) {
        if (it->value.type == PMIX_STRING && it->value.data.string)
            plan_put_info(plan,
                          it->key +
                              (strncmp(it->key, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0),
                          it->value.data.string);
    }
}

static void finish_spawn(const struct request *request, pmix_status_t status, struct reader body)
{
    pmix_nspace_t name;

    PMIX_LOAD_NSPACE(name, world_name_of(host.job, reader_u32(&body)).text);
    request->callback.spawn(status == PMIX_SUCCESS ? status : PMIX_ERR_JOB_FAILED_TO_LAUNCH, name,
                            request->arg);
}

/* The first of a kind counts, so a command's directives come before the job's. */
static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t info[], size_t info_count,
                              const pmix_app_t apps[], size_t count, pmix_spawn_cbfunc_t callback,
                              void *arg)
{
    struct buffer *plan = buffer_create();

    for (const pmix_app_t *app = apps; app < apps + count; app++) {
        buffer_put_format(plan, "%c%d", PLAN_COUNT, app->maxprocs);
        plan_put(plan, PLAN_ARGUMENT, app->cmd ? app->cmd : "");
        for (size_t i = 1; app->argv && app->argv[0] && app->argv[i]; i++)
            plan_put(plan, PLAN_ARGUMENT, app->argv[i]);
        for (size_t i = 0; app->env && app->env[i]; i++) {
            if (!plan_is_steps_own(app->env[i]))
                plan_put(plan, PLAN_VARIABLE_SET, app->env[i]);
        }
        put_directives(plan, app->info, app->ninfo);
        put_directives(plan, info, info_count);
        if (app->cwd)
            plan_put(plan, PLAN_WDIR, app->cwd);
    }
    host_ask(&(struct request){finish_spawn, {.spawn = callback}, arg}, host_root(), POST_SPAWN,
             proc->rank, plan);
    return PMIX_SUCCESS;
}

void spawn_offer(pmix_server_module_t *module)
{
    module->spawn = on_spawn;
}
