#include "common/array.h"
#include "common/must.h"
#include "mpi/pmix/host/host.h"
#include "mpi/world/scratch.h"

#include <endian.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <uthash.h>

struct waiter {
    uint32_t id;
    struct request request;
    UT_hash_handle hh;
};

struct host host;

/* A fence's id is its number, with this bit: the agent answers them in order. */
constexpr uint32_t FENCE_ID = 0x80000000U;

static struct {
    pthread_mutex_t lock;
    FILE *output;
    struct waiter *waiters;
    uint32_t letters;
    uint32_t fences_asked;
    uint32_t fences_answered;
} state;

void host_tell(enum parley_type type, struct buffer *body)
{
    const uint32_t header[] = {htobe32(type), htobe32((uint32_t)body->length)};

    flockfile(state.output);
    fwrite(header, sizeof(header), 1, state.output);
    if (body->length > 0)
        fwrite(body->data, body->length, 1, state.output);
    fflush(state.output);
    funlockfile(state.output);
    buffer_release(body);
}

void host_give_up(const char *format, ...)
{
    struct error text;
    va_list args;

    va_start(args, format);
    vsnprintf(text.text, sizeof(text.text), format, args);
    va_end(args);

    struct buffer *why = buffer_create();

    buffer_put_string(why, text.text);
    host_tell(PARLEY_TROUBLE, why);
    _exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash */
static uint32_t remember(const struct request *request, bool is_fence)
{
    struct waiter *waiter = must_allocate(1, sizeof(*waiter));

    pthread_mutex_lock(&state.lock);

    uint32_t id = is_fence ? state.fences_asked++ | FENCE_ID : state.letters++ & ~FENCE_ID;

    *waiter = (struct waiter){.id = id, .request = *request};
    HASH_ADD(hh, state.waiters, id, sizeof(id), waiter);
    pthread_mutex_unlock(&state.lock);
    return id;
}

static void finish(uint32_t id, pmix_status_t status, struct reader body)
{
    struct waiter *waiter = nullptr;

    pthread_mutex_lock(&state.lock);
    HASH_FIND(hh, state.waiters, &id, sizeof(id), waiter);
    if (waiter)
        HASH_DEL(state.waiters, waiter);
    pthread_mutex_unlock(&state.lock);
    if (waiter)
        waiter->request.finish(&waiter->request, status, body);
    free(waiter);
}
/* NOLINTEND(clang-analyzer-*) */

void host_ask_fence(const struct request *request, struct buffer *body)
{
    remember(request, true);
    host_tell(PARLEY_FENCE, body);
}

void host_ask(const struct request *request, struct post_address to, enum post_box box,
              uint32_t from, struct buffer *body)
{
    host_tell(PARLEY_LETTER, letter_encode(&(struct letter){to,
                                                            box,
                                                            {host.step, from},
                                                            POST_PMIX,
                                                            remember(request, false),
                                                            POST_OK,
                                                            reader_of(body->data, body->length)}));
    buffer_release(body);
}

void host_finish_op(const struct request *request, pmix_status_t status, struct reader)
{
    if (request->callback.op)
        request->callback.op(status, request->arg);
}

const pmix_info_t *host_find_info(const pmix_info_t info[], size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++) {
        if (PMIX_CHECK_KEY(&info[i], key))
            return &info[i];
    }
    return nullptr;
}

uint32_t host_info_number(const pmix_info_t *info)
{
    pmix_status_t status = PMIX_ERR_NOT_FOUND;
    int64_t number = 0;

    if (info)
        PMIX_VALUE_GET_NUMBER(status, &info->value, number, int64_t);
    return status == PMIX_SUCCESS && number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

/* A client's object is its place among the node's ranks. */
static struct buffer *about(const void *object)
{
    struct buffer *body = buffer_create();

    buffer_put_u32(body, (uint32_t)((const uint32_t *)object - host.node->ranks));
    return body;
}

static pmix_status_t on_connected(const pmix_proc_t *, void *object, pmix_op_cbfunc_t, void *)
{
    host_tell(PARLEY_JOINED, about(object));
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalized(const pmix_proc_t *, void *object, pmix_op_cbfunc_t, void *)
{
    host_tell(PARLEY_FINALIZED, about(object));
    return PMIX_OPERATION_SUCCEEDED;
}

/* The whole step ends, whichever ranks it names. The caller gets no answer, and is killed. */
static pmix_status_t on_abort(const pmix_proc_t *, void *object, int code, const char message[],
                              pmix_proc_t[], size_t, pmix_op_cbfunc_t, void *)
{
    struct buffer *body = about(object);

    buffer_put_u32(body, (uint32_t)code);
    buffer_put_string(body, message && strcmp(message, "N/A") != 0 ? message : "");
    host_tell(PARLEY_ABORTED, body);
    return PMIX_SUCCESS;
}

/* libpmix itself removes the files that a rank registers, but only if there is this callback. */
static pmix_status_t on_job_control(const pmix_proc_t *, const pmix_proc_t[], size_t,
                                    const pmix_info_t[], size_t, pmix_info_cbfunc_t, void *)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

/* Returns nullptr when the agent is done. */
static struct buffer *hear(FILE *input, enum parley_type *type)
{
    struct buffer *body = buffer_create();
    uint32_t header[2];

    if (fread(header, sizeof(header), 1, input) == 1) {
        size_t length = be32toh(header[1]);

        *type = be32toh(header[0]);
        if (length == 0 || fread(buffer_extend(body, length), length, 1, input) == 1)
            return body;
    }
    buffer_release(body);
    return nullptr;
}

static int read_setup(struct reader setup)
{
    host.job = reader_u32(&setup);
    host.step = reader_u32(&setup);
    host.name = world_name_of(host.job, host.step);
    host.origin.applications = reader_u32(&setup);
    host.origin.has_parent = reader_u32(&setup);
    host.origin.parent.step = reader_u32(&setup);
    host.origin.parent.rank = reader_u32(&setup);
    host.scratch = reader_string(&setup);

    uint32_t ranks = reader_u32(&setup);

    host.firm_timeout_s = reader_u32(&setup);
    host.seats = reader_bytes(&setup);
    host.layout = layout_decode(host.seats, ranks);

    uint32_t index = reader_u32(&setup);

    host.is_early = reader_u32(&setup);
    if (!host.layout || index >= host.layout->node_count)
        return -1;
    host.node = &host.layout->nodes[index];
    host.applications = must_allocate(host.node->rank_count, sizeof(uint32_t));
    for (uint32_t local = 0; local < host.node->rank_count; local++)
        host.applications[local] = reader_u32(&setup);
    return reader_finished(&setup) ? 0 : -1;
}

static pmix_status_t start_library(void)
{
    static pmix_server_module_t module = {.client_connected = on_connected,
                                          .client_finalized = on_finalized,
                                          .abort = on_abort,
                                          .job_control = on_job_control};
    char *topology = nullptr;
    char *name = job_node_name(host.node);
    pmix_info_t info[5];

    must_succeed(asprintf(&topology, "%s" SCRATCH_TOPOLOGY, host.scratch));
    setenv("HWLOC_XMLFILE", topology, true);
    setenv("HWLOC_PLUGINS_PATH", "/nonexistent", true);
    /* A rank looks for the shared store before it connects, so a late host cannot offer one. */
    setenv("PMIX_MCA_gds", host.is_early ? "^ds12" : "hash", true);
    setenv("PMIX_MCA_psec", "native", true);
    /* The agent is to see every fence, even on one node. */
    setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "0", true);
    exchange_offer(&module);
    names_offer(&module);
    spawn_offer(&module);
    PMIx_Info_load(&info[0], PMIX_SERVER_NSPACE, PARLEY_SERVER_NAME, PMIX_STRING);
    PMIx_Info_load(&info[1], PMIX_SERVER_RANK, &(pmix_rank_t){0}, PMIX_PROC_RANK);
    PMIx_Info_load(&info[2], PMIX_SERVER_TMPDIR, host.scratch, PMIX_STRING);
    PMIx_Info_load(&info[3], PMIX_SYSTEM_TMPDIR, host.scratch, PMIX_STRING);
    PMIx_Info_load(&info[4], PMIX_HOSTNAME, name, PMIX_STRING);
    free(topology);
    free(name);
    return PMIx_server_init(&module, info, ARRAY_LENGTH(info));
}

static int start(struct error *err)
{
    if (scratch_make(host.scratch) < 0)
        return error_set(err, "cannot make %s: %m", host.scratch);

    pmix_status_t status = start_library();

    if (status == PMIX_SUCCESS)
        status = job_register();
    if (status == PMIX_SUCCESS)
        return doorman_open(err);

    struct statvfs space = {};

    /* libpmix does not say so, but a lack of room is the usual cause. */
    statvfs(host.scratch, &space);
    return error_set(err, "libpmix says %s, with %lu MB free for %s", PMIx_Error_string(status),
                     space.f_bavail * space.f_frsize >> 20, host.scratch);
}

static void say_ready(void)
{
    struct buffer *body = buffer_create();
    char **variables = nullptr;
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, host.name.text, host.node->ranks[0]);
    PMIx_server_setup_fork(&proc, &variables);
    for (char **it = variables; it && *it; it++) {
        if (strstr(*it, "PMIX_GDS_") == *it || strstr(*it, "PMIX_DSTORE_") == *it)
            buffer_put_string(body, *it);
        free(*it);
    }
    free(variables);
    host_tell(PARLEY_READY, body);
}

static void serve(FILE *input)
{
    static const pmix_status_t statuses[] = {
        [POST_OK] = PMIX_SUCCESS,
        [POST_MISSING] = PMIX_ERR_NOT_FOUND,
        [POST_DUPLICATE] = PMIX_ERR_DUPLICATE_KEY,
        [POST_TIMED_OUT] = PMIX_ERR_TIMEOUT,
        [POST_FULL] = PMIX_ERR_OUT_OF_RESOURCE,
    };
    enum parley_type type = PARLEY_SETUP;

    for (struct buffer *message = nullptr; (message = hear(input, &type));
         buffer_release(message)) {
        struct reader body = reader_of(message->data, message->length);
        struct letter letter;

        if (type == PARLEY_FENCED)
            finish(state.fences_answered++ | FENCE_ID, PMIX_SUCCESS, body);
        else if (type == PARLEY_GONE)
            job_forget(reader_u32(&body));
        else if (!letter_decode(&body, &letter) || letter.status >= ARRAY_LENGTH(statuses))
            continue;
        else if (letter.box == POST_FETCH)
            exchange_fetch(&letter);
        else
            finish(letter.id, statuses[letter.status], letter.body);
    }
}

int main(void)
{
    static FILE *input; /* open for as long as the process lives */

    input = fdopen(PARLEY_FD, "r");

    enum parley_type type = PARLEY_SETUP;
    struct buffer *setup = input ? hear(input, &type) : nullptr;
    struct error err;

    if (!setup || read_setup(reader_of(setup->data, setup->length)) < 0) {
        fputs("rigging-pmix is started by the agent of the same release, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    state.output = must_have(fdopen(PARLEY_FD, "w"));
    if (start(&err) < 0)
        host_give_up("cannot start: %s. Ask your admin to check the node", err.text);
    say_ready();
    serve(input);
    /* This removes the files of ranks that were killed. */
    PMIx_server_finalize();
    scratch_remove(host.scratch);
    _exit(EXIT_SUCCESS);
}
