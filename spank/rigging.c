/*
 * The hooks of rigging.so. On a node only task_init ever fails: a failure in most other hooks
 * drains the node under sbatch, so trouble is held until then.
 */
#include "spank/client.h"
#include "spank/fabric.h"
#include "spank/options.h"
#include "spank/remote.h"

#include <slurm/spank.h>

SPANK_PLUGIN(rigging, 1)

int slurm_spank_init(spank_t spank, int argc, char *argv[])
{
    spank_context_t context = spank_context();

    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR || context == S_CTX_REMOTE)
        options_register(spank, argc, argv);
    return context == S_CTX_LOCAL ? client_prepare() : 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char *argv[])
{
    if (spank_context() == S_CTX_REMOTE) {
        remote_start(spank, argc, argv);
        return 0;
    }
    if (spank_context() != S_CTX_LOCAL && spank_context() != S_CTX_ALLOCATOR)
        return 0;
    if (options_settle() < 0)
        return -1;
    return spank_context() == S_CTX_LOCAL ? client_options_read(argc, argv) : client_pass_fabric();
}

int slurm_spank_local_user_init(spank_t spank, int argc, char *argv[])
{
    return client_start(spank, argc, argv);
}

int slurm_spank_job_prolog(spank_t spank, int argc, char *argv[])
{
    fabric_prolog(spank, argc, argv);
    return 0;
}

int slurm_spank_task_post_fork(spank_t, int, char *[])
{
    remote_task_forked();
    return 0;
}

int slurm_spank_task_init(spank_t spank, int, char *[])
{
    return remote_task_start(spank);
}

int slurm_spank_task_exit(spank_t spank, int, char *[])
{
    remote_task_exited(spank);
    return 0;
}

int slurm_spank_exit(spank_t, int, char *[])
{
    remote_stop();
    client_stop();
    client_report();
    return 0;
}
