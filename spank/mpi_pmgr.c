/* Registers --mpi=pmgr with Slurm. The work is done by rigging.so. */
#include "spank/bridge.h"
#include "spank/mpi_type.h"

#include <dlfcn.h>
#include <slurm/spank.h>
#include <stddef.h>
#include <unistd.h>

const char plugin_name[] = "PMGR_COLLECTIVE, by slurm-rigging";
const char plugin_type[] = "mpi/pmgr";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;
const uint32_t plugin_id = 7701; /* Slurm's own count up from 101 */

/* The handle is kept, so that rigging.so stays loaded for as long as we may call it. */
static const struct bridge *find_rigging(void)
{
    void *rigging = dlopen("rigging.so", RTLD_LAZY | RTLD_NOLOAD);

    return rigging ? dlsym(rigging, "rigging_bridge") : NULL;
}

static void report_missing(void)
{
    char host[256] = "";

    gethostname(host, sizeof(host) - 1);
    slurm_error("rigging: --mpi=pmgr needs rigging.so, which is not loaded on %s. Ask your admin "
                "to add 'required " PLUGIN_DIR "/rigging.so' to plugstack.conf",
                host);
}

void *mpi_p_client_prelaunch(const void *step, char ***environment)
{
    const struct bridge *bridge = find_rigging();

    (void)step;
    (void)environment;
    if (bridge && bridge->begin())
        return (void *)bridge;
    report_missing();
    return NULL;
}

int mpi_p_client_fini(void *state)
{
    const struct bridge *bridge = state;

    return bridge ? bridge->end() : 0;
}

int mpi_p_slurmstepd_prefork(const void *step, char ***environment)
{
    (void)step;
    (void)environment;
    if (find_rigging())
        return 0;
    /* Failing here makes srun end the whole step; a failed task would leave other nodes waiting. */
    report_missing();
    return -1;
}

int mpi_p_slurmstepd_task(const void *task, char ***environment)
{
    (void)task;
    (void)environment;
    return 0;
}

void mpi_p_conf_options(void **options, int *count)
{
    (void)options;
    (void)count;
}

void mpi_p_conf_set(void *table)
{
    (void)table;
}

void *mpi_p_conf_get(void)
{
    return NULL;
}

void *mpi_p_conf_get_printable(void)
{
    return NULL;
}
