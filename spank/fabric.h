/* The fabric's hooks. rigging-fabric does the work, and each of these gives it a deadline. */
#ifndef RIGGING_SPANK_FABRIC_H
#define RIGGING_SPANK_FABRIC_H

#include "fabric/check/check.h"
#include "spank/settings.h"

#include <slurm/spank.h>

/* This never fails, as that would drain the node. */
void fabric_prolog(spank_t spank, int argc, char *argv[]);

/* --fabric=require, by this node's own ports. */
int fabric_require_node(uint32_t job, const struct settings *site, struct error *err);

/* Likewise by the sweeper's verdicts on the nodes of a step, or of CHECK_WHOLE_JOB. */
int fabric_require_job(uint32_t job, uint32_t step, struct error *err);

/* --fabric=report. These log to the user. */
void fabric_report_node(uint32_t job, const char *node, const struct settings *site);
void fabric_report_job(uint32_t job);

#endif
