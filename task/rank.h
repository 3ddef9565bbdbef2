/* A rank's life. See warden.h. */
#ifndef RIGGING_RANK_H
#define RIGGING_RANK_H

#include "task/warden.h"

/* Contain the task. If that fails, so does the step. */
int rank_enrol(struct rank *rank, pid_t task, uid_t uid);

/* The task has exited. The kernel says so first, and slurmstepd later. */
void rank_exited(struct rank *rank, int status);

/* Give the rank's first failure, in words that follow "rank 2 on n3: ". */
[[gnu::format(printf, 5, 6)]]
void rank_fail(struct rank *rank, enum bulletin_kind kind, uint8_t exit_code,
               const struct process *culprit, const char *format, ...);

/* A line for the user, in words that follow "rank 2 on n3: ". */
[[gnu::format(printf, 2, 3)]]
void rank_notice(struct rank *rank, const char *format, ...);

/* For messages: "child python, pid 4411". */
struct rank_label {
    char text[96];
};

struct rank_label rank_label_process(const struct rank *rank, const struct process *process);

/* These need a live rank. */
int rank_suspend(struct rank *rank, bool suspended);
void rank_signal(struct rank *rank, int signal_number); /* every process */
void rank_kill(struct rank *rank);

/* Slurm has sent this signal to the rank. */
void rank_signalled_by_slurm(struct rank *rank, int signal_number);

/* The step is over on this node: kill what is left, without blame, and list the strays. */
void rank_end(struct rank *rank);

#endif
