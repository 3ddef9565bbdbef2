#include "common/must.h"
#include "common/text.h"
#include "mpi/pmix/host/host.h"

#include <string.h>

static void release(void *buffer)
{
    buffer_release(buffer);
}

static struct buffer *copy_of(const void *bytes, size_t length)
{
    struct buffer *copy = buffer_create();

    buffer_put(copy, bytes, length);
    return copy;
}

static void finish_with_data(const struct request *request, pmix_status_t status,
                             struct reader body)
{
    struct buffer *data = copy_of(body.next, body.left);

    request->callback.modex(status, (const char *)data->data, data->length, request->arg, release,
                            data);
}

static void finish_meeting(const struct request *request, pmix_status_t status, struct reader body)
{
    reader_u32(&body);
    finish_with_data(request, status, body);
}

/* The ranks that a call names, in order and each once. Only the count is kept for the whole step.
 */
struct party {
    uint32_t *ranks;
    uint32_t count;
};

static pmix_status_t gather_party(const pmix_proc_t procs[], size_t count, struct party *party)
{
    bool is_everyone = count == 0;

    *party = (struct party){0};
    for (size_t i = 0; i < count; i++) {
        if (!PMIX_CHECK_NSPACE(procs[i].nspace, host.name))
            return PMIX_ERR_NOT_FOUND;
        if (procs[i].rank != PMIX_RANK_WILDCARD && procs[i].rank >= host.layout->ranks)
            return PMIX_ERR_BAD_PARAM;
        is_everyone |= procs[i].rank == PMIX_RANK_WILDCARD;
    }
    if (is_everyone) {
        party->count = host.layout->ranks;
        return PMIX_SUCCESS;
    }
    party->ranks = must_allocate(count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        party->ranks[i] = procs[i].rank;
    qsort(party->ranks, count, sizeof(uint32_t), text_compare_ranks);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || party->ranks[i] != party->ranks[party->count - 1])
            party->ranks[party->count++] = party->ranks[i];
    }
    return PMIX_SUCCESS;
}

/* See venue.h. This frees the party's ranks. */
static void meet(const struct request *request, const char *purpose, struct party party,
                 const pmix_info_t *timeout, struct reader data)
{
    struct buffer *name = buffer_create();
    struct buffer *body = buffer_create();
    bool is_everyone = party.count == host.layout->ranks;
    uint32_t present = is_everyone ? host.node->rank_count : 0;

    buffer_put_string(name, purpose);
    for (uint32_t i = 0; !is_everyone && party.ranks && i < party.count; i++) {
        buffer_put_u32(name, party.ranks[i]);
        present += &host.layout->nodes[host.layout->node_of[party.ranks[i]]] == host.node;
    }
    buffer_put_u32(body, party.count);
    buffer_put_u32(body, present);
    buffer_put_u32(body, timeout ? host_info_number(timeout) : host.firm_timeout_s);
    buffer_put_bytes(body, name->data, name->length);
    buffer_put(body, data.next, data.left);
    host_ask(request, POST_ROOT, POST_MEET, host.node->ranks[0], body);
    buffer_release(name);
    free(party.ranks);
}

/* A fence that may time out and be survived cannot be one of the tree's collectives. */
static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t callback, void *arg)
{
    const pmix_info_t *timeout = host_find_info(info, info_count, PMIX_TIMEOUT);
    struct party party;
    pmix_status_t status = gather_party(procs, count, &party);

    if (status != PMIX_SUCCESS)
        return status;
    if (party.count < host.layout->ranks || host_info_number(timeout) > 0) {
        meet(&(struct request){finish_meeting, {.modex = callback}, arg}, "fence", party, timeout,
             reader_of(data, length));
    } else {
        host_ask_fence(&(struct request){finish_with_data, {.modex = callback}, arg},
                       copy_of(data, length));
        free(party.ranks);
    }
    free(data);
    return PMIX_SUCCESS;
}

static pmix_status_t synchronize(const char *purpose, const pmix_proc_t procs[], size_t count,
                                 const pmix_info_t info[], size_t info_count,
                                 const struct request *request, struct reader data)
{
    struct party party;
    pmix_status_t status = gather_party(procs, count, &party);

    if (status == PMIX_SUCCESS)
        meet(request, purpose, party, host_find_info(info, info_count, PMIX_TIMEOUT), data);
    return status;
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                                size_t info_count, pmix_op_cbfunc_t callback, void *arg)
{
    return synchronize("connect", procs, count, info, info_count,
                       &(struct request){host_finish_op, {.op = callback}, arg},
                       reader_of(NULL, 0));
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
                                   const pmix_info_t info[], size_t info_count,
                                   pmix_op_cbfunc_t callback, void *arg)
{
    return synchronize("disconnect", procs, count, info, info_count,
                       &(struct request){host_finish_op, {.op = callback}, arg},
                       reader_of(NULL, 0));
}

static void release_info(void *info)
{
    PMIX_INFO_DESTRUCT((pmix_info_t *)info);
    free(info);
}

/* The members fetch one another's data when they need it. MPI makes a communicator of the id. */
static void finish_group(const struct request *request, pmix_status_t status, struct reader body)
{
    pmix_info_t *info = must_allocate(1, sizeof(*info));

    PMIx_Info_load(info, PMIX_GROUP_CONTEXT_ID, &(size_t){UINT32_MAX - reader_u32(&body)},
                   PMIX_SIZE);
    request->callback.info(status, info, 1, request->arg, release_info, info);
}

static pmix_status_t on_group(pmix_group_operation_t operation, char name[],
                              const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, pmix_info_cbfunc_t callback, void *arg)
{
    char purpose[PMIX_MAX_NSLEN + 32];

    snprintf(purpose, sizeof(purpose), "group %d %s", operation, name);
    return synchronize(purpose, procs, count, info, info_count,
                       &(struct request){finish_group, {.info = callback}, arg},
                       reader_of(NULL, 0));
}

static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t info[],
                                     size_t info_count, pmix_modex_cbfunc_t callback, void *arg)
{
    (void)info, (void)info_count;
    if (!PMIX_CHECK_NSPACE(proc->nspace, host.name) || proc->rank >= host.layout->ranks)
        return PMIX_ERR_NOT_FOUND;
    host_ask(&(struct request){finish_with_data, {.modex = callback}, arg}, proc->rank, POST_FETCH,
             host.node->ranks[0], buffer_create());
    return PMIX_SUCCESS;
}

static void on_fetched(pmix_status_t status, char *data, size_t length, void *letter)
{
    const struct letter answer =
        letter_answer(letter, status == PMIX_SUCCESS ? POST_OK : POST_MISSING, data, length);

    host_tell(PARLEY_LETTER, letter_encode(&answer));
    free(letter);
}

/* libpmix answers once the rank has committed its data. */
void exchange_fetch(const struct letter *letter)
{
    struct letter *kept = memcpy(must_allocate(1, sizeof(*kept)), letter, sizeof(*kept));
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, host.name, letter->to);

    pmix_status_t status = PMIx_server_dmodex_request(&proc, on_fetched, kept);

    if (status != PMIX_SUCCESS)
        on_fetched(status, NULL, 0, kept);
}

void exchange_offer(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
    module->disconnect = on_disconnect;
    module->group = on_group;
    module->direct_modex = on_direct_modex;
}
