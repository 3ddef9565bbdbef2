/* The checks of srig doctor. Each runs in a process of its own, with a deadline. */
#ifndef RIGGING_DOCTOR_H
#define RIGGING_DOCTOR_H

#include "common/error.h"

enum result {
    RESULT_FAILED,
    RESULT_OK,
    RESULT_SKIPPED
};

struct finding {
    struct error detail;
    struct error remedy; /* unless it is ok */
};

/* These set the detail, and return their own result. */
[[gnu::format(printf, 2, 3)]]
enum result finding_ok(struct finding *finding, const char *format, ...);
enum result finding_needs_root(struct finding *finding);

/* The detail has been set. */
[[gnu::format(printf, 2, 3)]]
enum result finding_fail(struct finding *finding, const char *remedy, ...);

/* slurm.c */
enum result doctor_release(struct finding *finding);
enum result doctor_plugstack(struct finding *finding);
enum result doctor_mpi_types(struct finding *finding);
enum result doctor_munge(struct finding *finding);

/* host.c */
enum result doctor_programs(struct finding *finding);
enum result doctor_sockets(struct finding *finding);
enum result doctor_cgroups(struct finding *finding);
enum result doctor_events(struct finding *finding);
enum result doctor_fabric(struct finding *finding);

#endif
