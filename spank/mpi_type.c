/* Registers an MPI type with Slurm, and is built once for each. The work is done by rigging.so. */
#include "spank/mpi_type.h"
#include "common/text.h"
#include "spank/bridge.h"
#include "spank/compat.h"

#include <dlfcn.h>
#include <slurm/spank.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char plugin_name[] = "--mpi=" MPI_TYPE ", by slurm-rigging";
const char plugin_type[] = "mpi/" MPI_TYPE;
const uint32_t plugin_version = SLURM_VERSION_NUMBER;
const uint32_t plugin_id = MPI_TYPE_ID; /* Slurm's own count up from 101 */

static bool loaded_on_node;

/* The handle is kept, so that rigging.so stays loaded for as long as we may call it. */
static const struct bridge *find_rigging(void)
{
    void *rigging = dlopen("rigging.so", RTLD_LAZY | RTLD_NOLOAD);

    return rigging ? dlsym(rigging, "rigging_bridge") : nullptr;
}

static void report_missing(void)
{
    char host[256] = "";

    gethostname(host, sizeof(host) - 1);
    slurm_error("rigging: --mpi=" MPI_TYPE
                " needs rigging.so, which is not loaded on %s. Ask your admin "
                "to add 'required " PLUGIN_DIR "/rigging.so' to plugstack.conf",
                host);
}

void *mpi_p_client_prelaunch(const void *, char ***)
{
    const struct bridge *bridge = find_rigging();

    if (bridge && bridge->begin())
        return (void *)bridge;
    /* If this failed instead, srun would wait for tasks that it never launched. */
    report_missing();
    exit(EXIT_FAILURE);
}

int mpi_p_client_fini(void *state)
{
    const struct bridge *bridge = state;

    return bridge ? bridge->end() : 0;
}

int mpi_p_slurmstepd_prefork(const void *, char ***)
{
    loaded_on_node = find_rigging() != nullptr;
    return 0;
}

static uint32_t read_number(char *const environment[], const char *prefix)
{
    uint32_t number = 0;

    for (; *environment; environment++) {
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            text_parse_number(*environment + strlen(prefix), 0, UINT32_MAX, &number);
    }
    return number;
}

/* This runs as the user, and unlike prefork it can be heard. The other nodes must not wait. */
int mpi_p_slurmstepd_task(const void *, char ***environment)
{
    if (loaded_on_node)
        return 0;
    report_missing();
    compat_free_task_to_call();
    if (read_number(*environment, "SLURM_LOCALID=") == 0)
        compat_kill_step(read_number(*environment, "SLURM_JOB_ID="),
                         read_number(*environment, "SLURM_STEP_ID="));
    return -1;
}

void mpi_p_conf_options(void **, int *)
{
}

void mpi_p_conf_set(void *)
{
}

void *mpi_p_conf_get(void)
{
    return nullptr;
}

void *mpi_p_conf_get_printable(void)
{
    return nullptr;
}
