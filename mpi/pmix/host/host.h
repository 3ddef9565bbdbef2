/*
 * rigging-pmix, the host of libpmix on one node (see parley.h). libpmix calls it from a thread of
 * its own, and the main thread hands the agent's answers back.
 *
 *   main.c      the conversation with the agent
 *   doorman.c   libpmix's port
 *   job.c       what ranks are told of their job
 *   exchange.c  fences, connections, groups, and data fetched from other nodes
 *   party.c     the ranks that such a call names
 *   spawn.c     spawn
 *   names.c     publish and look-up
 */
#ifndef RIGGING_PMIX_HOST_H
#define RIGGING_PMIX_HOST_H

#include "mpi/pmix/parley.h"
#include "mpi/world/world.h"

#include <pmix.h>
#include <pmix_server.h>

/* Fixed once libpmix is running. */
struct host {
    uint32_t job;
    uint32_t step;
    struct world_name name;
    struct world_origin origin;
    struct reader seats;
    const char *scratch;
    uint32_t firm_timeout_s;
    bool is_early; /* no rank has started */
    struct layout *layout;
    const struct layout_node *node;
    uint32_t *applications; /* by local rank */
};

extern struct host host;

/* A call of libpmix's that awaits its answer. */
struct request {
    void (*finish)(const struct request *request, pmix_status_t status, struct reader body);
    union {
        pmix_op_cbfunc_t op;
        pmix_modex_cbfunc_t modex;
        pmix_lookup_cbfunc_t lookup;
        pmix_info_cbfunc_t info;
        pmix_spawn_cbfunc_t spawn;
    } callback;
    void *arg;
};

/* Any thread may call these. They take over the body. */
void host_tell(enum parley_type type, struct buffer *body);

/* Fail the step, and exit. */
[[noreturn, gnu::format(printf, 1, 2)]]
void host_give_up(const char *format, ...);
void host_ask_fence(const struct request *request, struct buffer *body);
void host_ask(const struct request *request, struct post_address to, enum post_box box,
              uint32_t from, struct buffer *body);

static inline struct post_address host_root(void)
{
    return (struct post_address){host.step, POST_ROOT};
}

/* For a request whose callback takes only a status. */
void host_finish_op(const struct request *request, pmix_status_t status, struct reader body);

/* A directive, or nullptr. */
const pmix_info_t *host_find_info(const pmix_info_t info[], size_t count, const char *key);
uint32_t host_info_number(const pmix_info_t *info); /* 0 for nullptr */

/* Until this, callers wait in the queue of the agent's listener. */
int doorman_open(struct error *err);

pmix_status_t job_register(void);

/* Make another step known to libpmix, unless it is already; and forget it. For the main thread. */
pmix_status_t job_register_foreign(uint32_t step, uint32_t ranks, struct reader seats);
void job_forget(uint32_t step);

/* Meet the ranks that a call names: see venue.h. With introduce, the data is each step's layout. */
struct party_call {
    const char *purpose;
    const pmix_proc_t *procs;
    size_t count;
    const pmix_info_t *timeout; /* may be nullptr */
    struct reader data;
    bool introduce;
};

bool party_is_whole_step(const pmix_proc_t procs[], size_t count);
pmix_status_t party_meet(const struct party_call *call, const struct request *request);

/* This node's name, which is unique even if two parts of the step share its host. */
char *job_node_name(const struct layout_node *node);

void exchange_offer(pmix_server_module_t *module);
void exchange_fetch(const struct letter *letter);
void spawn_offer(pmix_server_module_t *module);
void names_offer(pmix_server_module_t *module);

#endif
