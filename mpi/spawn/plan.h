/*
 * A spawn, as a list of words that each end in a NUL and begin with a letter for what they are. The
 * list grows on its way: from the rank's request through its node's agent and the root agent to
 * srig spawn, which starts a step of rigging-child with the words that concern that.
 */
#ifndef RIGGING_PLAN_H
#define RIGGING_PLAN_H

#include "common/buffer.h"
#include "common/reader.h"

/* Carries the plan to rigging-child, and the parent's whereabouts to the new root agent. */
#define PLAN_VARIABLE "SLURM_RIGGING_TICKET_PLAN"
#define PLAN_PARENT_VARIABLE "SLURM_RIGGING_TICKET_PARENT"

enum {
    PLAN_RANKS_MAX = 1 << 20,
    PLAN_TEXT_MAX = 120 * 1024, /* one variable's */
};

enum plan_word {
    /* For all the commands. */
    PLAN_DIRECTORY = 'c', /* the caller's */
    PLAN_KEY = 'k',       /* put before the children start; its value follows */
    PLAN_VALUE = 'v',
    PLAN_PARENT = 'r', /* "STEP RANK" */

    /* For srig alone. */
    PLAN_INHERITED = 'E', /* a variable of the caller's */
    PLAN_JOB = 'J',
    PLAN_SRUN = 'S',
    PLAN_OPTION = 'O', /* of srun's */
    PLAN_TICKET = 'T', /* the value of PLAN_PARENT_VARIABLE */
    PLAN_QUIET = 'Q',  /* the user has been told of shared CPUs */

    /* A count begins a command, and these follow. */
    PLAN_COUNT = 'n',
    PLAN_ARGUMENT = 'a', /* the first is the program */
    PLAN_VARIABLE_SET = 'e',
    PLAN_WDIR = 'w',
    PLAN_PATH = 'p',
    PLAN_HOSTS = 'H',
    PLAN_HOSTFILE = 'F',
};

void plan_put(struct buffer *plan, enum plan_word word, const char *text);

/* An MPI info key. One that is not known is left out. */
void plan_put_info(struct buffer *plan, const char *key, const char *value);

/* The next such word, or nullptr. This moves past it. */
const char *plan_next(struct reader *words, enum plan_word word);
const char *plan_find(struct reader words, enum plan_word word);

struct plan_command {
    uint32_t count; /* 0 if it is not a number up to PLAN_RANKS_MAX */
    struct reader words;
};

/* Returns false when there are no more. */
bool plan_next_command(struct reader *words, struct plan_command *command);

/* Does the variable, as NAME=value, describe the caller's own step, so that children must not get
 * it? */
bool plan_is_steps_own(const char *variable);

/* To and from a variable's value, leaving out what is in capitals. The caller releases them. */
struct buffer *plan_to_text(struct reader words);
struct buffer *plan_from_text(const char *text);

#endif
