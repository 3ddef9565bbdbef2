/* See registry.h. A value travels in libpmix's own packing. */
#include "common/must.h"
#include "mpi/pmix/host/host.h"
#include "mpi/world/registry.h"

#include <string.h>

static pmix_status_t put_value(struct buffer *body, const pmix_value_t *value)
{
    pmix_data_buffer_t packed;

    PMIX_DATA_BUFFER_CONSTRUCT(&packed);

    pmix_status_t status = PMIx_Data_pack(nullptr, &packed, (void *)value, 1, PMIX_VALUE);

    buffer_put_bytes(body, packed.base_ptr, packed.bytes_used);
    PMIX_DATA_BUFFER_DESTRUCT(&packed);
    return status;
}

static pmix_status_t take_value(struct reader bytes, pmix_value_t *value)
{
    pmix_data_buffer_t packed;

    PMIX_DATA_BUFFER_CONSTRUCT(&packed);

    pmix_status_t status =
        PMIx_Data_embed(&packed, &(pmix_byte_object_t){(char *)bytes.next, bytes.left});

    if (status == PMIX_SUCCESS)
        status = PMIx_Data_unpack(nullptr, &packed, value, &(int32_t){1}, PMIX_VALUE);
    PMIX_DATA_BUFFER_DESTRUCT(&packed);
    return status;
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                                pmix_op_cbfunc_t callback, void *arg)
{
    const pmix_info_t *persistence = host_find_info(info, count, PMIX_PERSISTENCE);
    struct buffer *body = buffer_create();
    pmix_status_t status = PMIX_SUCCESS;

    buffer_put_u32(body, persistence && persistence->value.data.persist == PMIX_PERSIST_FIRST_READ);
    for (const pmix_info_t *it = info; it < info + count && status == PMIX_SUCCESS; it++) {
        if (strncmp(it->key, "pmix.", strlen("pmix.")) == 0)
            continue;
        buffer_put_format(body, REGISTRY_PMIX "%s", it->key);
        status = put_value(body, &it->value);
    }
    if (status == PMIX_SUCCESS)
        host_ask(&(struct request){host_finish_op, {.op = callback}, arg}, host_root(),
                 POST_PUBLISH, proc->rank, body);
    else
        buffer_release(body);
    return status;
}

static void finish_lookup(const struct request *request, pmix_status_t status, struct reader body)
{
    pmix_pdata_t *found = nullptr;
    size_t count = 0;

    while (status == PMIX_SUCCESS && body.left > 0) {
        const char *key = reader_string(&body);
        uint32_t step = reader_u32(&body);
        pmix_rank_t publisher = reader_u32(&body);

        found = must_grow(found, count, sizeof(*found));
        PMIX_PDATA_CONSTRUCT(&found[count]);
        PMIX_LOAD_KEY(found[count].key, key + (key[0] != '\0'));
        PMIX_LOAD_PROCID(&found[count].proc, world_name_of(host.job, step).text, publisher);
        status = take_value(reader_bytes(&body), &found[count++].value);
    }
    request->callback.lookup(status, found, status == PMIX_SUCCESS ? count : 0, request->arg);
    for (size_t i = 0; i < count; i++)
        PMIx_Value_destruct(&found[i].value);
    free(found);
}

static uint32_t count_keys(char **keys)
{
    uint32_t count = 0;

    while (keys && keys[count])
        count++;
    return count;
}

static struct buffer *put_keys(struct buffer *body, char **keys)
{
    for (; keys && *keys; keys++)
        buffer_put_format(body, REGISTRY_PMIX "%s", *keys);
    return body;
}

/* PMIX_WAIT is a count, in which 0 means all; Open MPI gives a truth. */
static uint32_t count_awaited(const pmix_info_t *wait, uint32_t keys)
{
    uint32_t count = host_info_number(wait);

    if (!wait || (wait->value.type == PMIX_BOOL && !wait->value.data.flag))
        return 0;
    return count > 0 && count < keys ? count : keys;
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                               size_t count, pmix_lookup_cbfunc_t callback, void *arg)
{
    const pmix_info_t *timeout = host_find_info(info, count, PMIX_TIMEOUT);
    struct buffer *body = buffer_create();

    buffer_put_u32(body, count_awaited(host_find_info(info, count, PMIX_WAIT), count_keys(keys)));
    buffer_put_u32(body, timeout ? host_info_number(timeout) : host.firm_timeout_s);
    host_ask(&(struct request){finish_lookup, {.lookup = callback}, arg}, host_root(), POST_LOOKUP,
             proc->rank, put_keys(body, keys));
    return PMIX_SUCCESS;
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t[], size_t,
                                  pmix_op_cbfunc_t callback, void *arg)
{
    host_ask(&(struct request){host_finish_op, {.op = callback}, arg}, host_root(), POST_UNPUBLISH,
             proc->rank, put_keys(buffer_create(), keys));
    return PMIX_SUCCESS;
}

void names_offer(pmix_server_module_t *module)
{
    module->publish = on_publish;
    module->lookup = on_lookup;
    module->unpublish = on_unpublish;
}
