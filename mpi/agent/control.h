/*
 * What rigging.so and the agent that it starts say to each other. The agent's standard input is one
 * end of a SOCK_SEQPACKET pair, and each message is one of these structures.
 *
 * In srun:        setup ->, <- READY; then <- FAILED or text to print, at any time; the
 *                 plugin shuts its end down when the step is over, and the agent answers DONE.
 * In slurmstepd:  setup ->, then a START and an EXIT for each task. The agent sends READY once it
 *                 is in the tree, with a descriptor that stays open for as long as the plugin only
 *                 peeks at it (see vault.h).
 */
#ifndef RIGGING_CONTROL_H
#define RIGGING_CONTROL_H

#include "common/error.h"
#include "mpi/impi/terms.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    CONTROL_VERSION = 5, /* raise it when a structure changes */
    CONTROL_LOCAL_RANKS_MAX = 4096,
};

/* The descriptors that come with the setup. A node gets one, to its warden, if it is contained. */
enum {
    CONTROL_FD_LISTENER,
    CONTROL_FD_OUTPUT, /* srun's, for the steps that it spawns */
    CONTROL_FD_ERRORS,
    CONTROL_FD_EVENTS, /* may be left out */
    CONTROL_ROOT_FDS
};

enum control_role {
    CONTROL_ROOT,
    CONTROL_NODE,
    CONTROL_SWEEP /* only remove the directory of an agent that was killed */
};

enum control_mpi {
    CONTROL_MPI_NONE,
    CONTROL_MPI_PMGR,
    CONTROL_MPI_AUTO
};

/* The site's settings, which both roles need. */
struct control_site {
    char munge_socket[108]; /* "" for MUNGE's default */
    uint16_t port_low;      /* 0 for any */
    uint16_t port_high;
    uint32_t fanout;
    uint32_t mpi_timeout_s;
    uint32_t node_timeout_s;
};

struct control_setup {
    uint32_t version;
    enum control_role role;
    uid_t uid;
    gid_t gid;
    struct control_site site;
    bool contained;
    bool is_mustered;
    enum control_mpi mpi;
    bool has_impi;
    struct impi_terms impi; /* a node has only the interface, which is the job's text */

    /* For the root. */
    uint64_t step_key;
    uint32_t job;
    uint32_t step;
    pid_t srun;
    bool is_heterogeneous;
    bool fails_step; /* a failing rank ends the step */
    bool report;
    bool mpi_timeout_is_firm;
    bool wants_times;
    char parent[48];     /* see family.c */
    char heritage[9216]; /* srun's options for a spawned step, then an empty one */

    /* For a node. The texts are the job's, unchecked: the agent parses them as the job's user. */
    char root_host[64];
    char ticket[64]; /* the root's port and the step's key, as PORT:HEX */
    char nodes[16];
    char ranks[16];
    char cpus_per_task[16];
    char job_cpus[4096];
    char scratch[64];       /* not the job's; see scratch.h */
    struct error objection; /* nor is this; see muster.h */
    uint32_t local_count;
    uint32_t component_ranks[CONTROL_LOCAL_RANKS_MAX]; /* numbered within a heterogeneous part */
};

enum control_event {
    CONTROL_START,
    CONTROL_EXIT
};

#define CONTROL_HWLOC_LIBRARY "libhwloc.so.15"

/* See spank/foresight.h. */
struct control_foresight {
    bool topology;
    bool pmix;
};

/* A START comes from the task itself, with a socket on which it awaits a control_answer. */
struct control_task {
    enum control_event event;
    uint32_t local;
    uint32_t rank;
    pid_t pid;            /* START */
    uint32_t application; /* START: within its heterogeneous part */
    uint32_t applications;
    struct control_foresight wants; /* START, of local task 0 */
    int status;                     /* EXIT */
    char node[256];
};

enum control_outcome {
    CONTROL_READY,
    CONTROL_FAILED,
    CONTROL_DONE,
    CONTROL_LINGER, /* DONE is to wait for spawned steps, or for many accounts */

    /* Text for srun to print, while the step goes on. */
    CONTROL_BLAME,
    CONTROL_NOTICE,
    CONTROL_LINE /* as it is, with no prefix */
};

/* A FAILED with no text adds only `lost`. */
struct control_report {
    enum control_outcome outcome;
    uint8_t exit_code;
    bool has_exit_code; /* with DONE: srun is to exit with it, unless the step has FAILED */
    bool lost;          /* some ranks are out of the agents' reach */
    struct error message;
};

/*
 * The environment is NAME=value strings, then an empty one. A name after '?' is set only if the
 * user has not set it, and one after '+' is a path to be prefixed. A descriptor that comes is
 * PMI_FD.
 */
struct control_answer {
    bool may_start;
    struct error trouble; /* with no text, the step is already failing */
    char environment[4096];
};

#endif
