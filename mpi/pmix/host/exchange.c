#include "common/array.h"
#include "common/must.h"
#include "mpi/pmix/host/host.h"

#include <string.h>

enum {
    PURPOSE_MAX = PMIX_MAX_NSLEN + 32
};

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

/* A fence that may time out and be survived cannot be one of the tree's collectives. */
static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t callback, void *arg)
{
    const struct party_call call = {"fence",
                                    procs,
                                    count,
                                    host_find_info(info, info_count, PMIX_TIMEOUT),
                                    reader_of(data, length),
                                    false};
    pmix_status_t status = PMIX_SUCCESS;

    if (party_is_whole_step(procs, count) && host_info_number(call.timeout) == 0)
        host_ask_fence(&(struct request){finish_with_data, {.modex = callback}, arg},
                       copy_of(data, length));
    else
        status = party_meet(&call, &(struct request){finish_meeting, {.modex = callback}, arg});
    if (status == PMIX_SUCCESS)
        free(data);
    return status;
}

static pmix_status_t introduce(const char *purpose, const pmix_proc_t procs[], size_t count,
                               const pmix_info_t info[], size_t info_count,
                               const struct request *request)
{
    return party_meet(&(struct party_call){purpose, procs, count,
                                           host_find_info(info, info_count, PMIX_TIMEOUT),
                                           .introduce = true},
                      request);
}

/* libpmix must know the other steps before their ranks ask for anything. */
static pmix_status_t register_steps(pmix_status_t status, struct reader introductions)
{
    reader_u32(&introductions);
    while (status == PMIX_SUCCESS && introductions.left > 0) {
        uint32_t step = reader_u32(&introductions);
        uint32_t ranks = reader_u32(&introductions);

        status = job_register_foreign(step, ranks, reader_bytes(&introductions));
    }
    return status;
}

static void finish_connect(const struct request *request, pmix_status_t status, struct reader body)
{
    host_finish_op(request, register_steps(status, body), body);
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                                size_t info_count, pmix_op_cbfunc_t callback, void *arg)
{
    return introduce("connect", procs, count, info, info_count,
                     &(struct request){finish_connect, {.op = callback}, arg});
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
                                   const pmix_info_t info[], size_t info_count,
                                   pmix_op_cbfunc_t callback, void *arg)
{
    return introduce("disconnect", procs, count, info, info_count,
                     &(struct request){host_finish_op, {.op = callback}, arg});
}

struct group_answer {
    void *arg;
    pmix_info_t info[2]; /* the members, and the context id */
};

static void release_group_answer(void *arg)
{
    struct group_answer *answer = arg;

    for (size_t i = 0; i < ARRAY_LENGTH(answer->info); i++)
        PMIX_INFO_DESTRUCT(&answer->info[i]);
    free(answer);
}

/* The members fetch one another's data when they need it. MPI makes a communicator of the id. */
static void finish_group(const struct request *request, pmix_status_t status, struct reader body)
{
    struct group_answer *answer = request->arg;

    status = register_steps(status, body);
    PMIx_Info_load(&answer->info[1], PMIX_GROUP_CONTEXT_ID,
                   &(size_t){UINT32_MAX - reader_u32(&body)}, PMIX_SIZE);
    request->callback.info(status, answer->info, ARRAY_LENGTH(answer->info), answer->arg,
                           release_group_answer, answer);
}

/* libpmix 5.0.7 may ask twice in a row to destruct a group, and then crashes on a second answer. */
static bool is_echo(const char *purpose, const void *arg)
{
    static char last_purpose[PURPOSE_MAX];
    static const void *last_arg;
    bool is_same = arg == last_arg && strcmp(purpose, last_purpose) == 0;

    last_arg = is_same ? nullptr : arg;
    snprintf(last_purpose, sizeof(last_purpose), "%s", purpose);
    return is_same;
}

/* From version 5, libpmix must be told the members that it has just given us. */
static pmix_status_t on_group(pmix_group_operation_t operation, char name[],
                              const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, pmix_info_cbfunc_t callback, void *arg)
{
    char purpose[PURPOSE_MAX];

    snprintf(purpose, sizeof(purpose), "group %d %s", operation, name);
    if (is_echo(purpose, arg) && operation == PMIX_GROUP_DESTRUCT)
        return PMIX_SUCCESS;

    struct group_answer *answer = must_allocate(1, sizeof(*answer));

    answer->arg = arg;
    PMIx_Info_load(&answer->info[0], PMIX_GROUP_MEMBERSHIP,
                   &(pmix_data_array_t){PMIX_PROC, count, (void *)procs}, PMIX_DATA_ARRAY);

    pmix_status_t status = introduce(purpose, procs, count, info, info_count,
                                     &(struct request){finish_group, {.info = callback}, answer});

    if (status != PMIX_SUCCESS)
        release_group_answer(answer);
    return status;
}

static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t[], size_t,
                                     pmix_modex_cbfunc_t callback, void *arg)
{
    struct post_address owner = {.rank = proc->rank};

    if (!world_step_of(host.job, proc->nspace, &owner.step) ||
        owner.rank >= (owner.step == host.step ? host.layout->ranks : INT32_MAX))
        return PMIX_ERR_NOT_FOUND;
    host_ask(&(struct request){finish_with_data, {.modex = callback}, arg}, owner, POST_FETCH,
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

    PMIX_LOAD_PROCID(&proc, host.name.text, letter->to.rank);

    pmix_status_t status = PMIx_server_dmodex_request(&proc, on_fetched, kept);

    if (status != PMIX_SUCCESS)
        on_fetched(status, nullptr, 0, kept);
}

void exchange_offer(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
    module->disconnect = on_disconnect;
    module->group = on_group;
    module->direct_modex = on_direct_modex;
}
