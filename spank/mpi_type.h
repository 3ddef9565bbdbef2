/*
 * The symbols that Slurm looks up in an MPI plugin. It installs no header for them, so the
 * structures that it passes are opaque here.
 */
#ifndef RIGGING_MPI_TYPE_H
#define RIGGING_MPI_TYPE_H

#include <stdint.h>

extern const char plugin_name[];
extern const char plugin_type[];
extern const uint32_t plugin_version;
extern const uint32_t plugin_id;

void *mpi_p_client_prelaunch(const void *step, char ***environment);
int mpi_p_client_fini(void *state);
int mpi_p_slurmstepd_prefork(const void *step, char ***environment);
int mpi_p_slurmstepd_task(const void *task, char ***environment);
void mpi_p_conf_options(void **options, int *count);
void mpi_p_conf_set(void *table);
void *mpi_p_conf_get(void);
void *mpi_p_conf_get_printable(void);

#endif
