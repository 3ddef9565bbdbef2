#include "common/must.h"
#include "mpi/pmix/host/host.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

char *job_node_name(const struct layout_node *node)
{
    const struct layout_node *first = host.layout->nodes;
    char *name = NULL;

    while (first->part != node->part && strcmp(first->name, node->name) != 0)
        first++;
    if (first->part == node->part)
        return must_have(strdup(node->name));
    must_succeed(asprintf(&name, "%s-part%u", node->name, node->part));
    return name;
}

static void add(void *list, const char *key, const void *value, pmix_data_type_t type)
{
    must_succeed(PMIx_Info_list_add(list, key, value, type));
}

static void add_count(void *list, const char *key, uint32_t value)
{
    add(list, key, &value, PMIX_UINT32);
}

static void add_list(void *list, const char *key, void *inner)
{
    pmix_data_array_t array;

    must_succeed(PMIx_Info_list_convert(inner, &array));
    add(list, key, &array, PMIX_DATA_ARRAY);
    PMIx_Data_array_destruct(&array);
    PMIx_Info_list_release(inner);
}

/* Goes on with the string that the buffer holds, if any. */
static void append(struct buffer *text, const char *separator, const char *more)
{
    bool is_first = text->length == 0;

    text->length -= !is_first;
    buffer_put_format(text, "%s%s", is_first ? "" : separator, more);
}

static void append_ranks(struct buffer *text, const struct layout_node *node)
{
    for (uint32_t local = 0; local < node->rank_count; local++) {
        char number[16];

        snprintf(number, sizeof(number), "%u", node->ranks[local]);
        append(text, local == 0 ? ";" : ",", number);
    }
}

static void add_map(void *list, const char *key, pmix_status_t (*fold)(const char *, char **),
                    struct buffer *text)
{
    char *folded = NULL;

    must_succeed(fold((const char *)text->data, &folded));
    add(list, key, folded, PMIX_REGEX);
    free(folded);
    buffer_release(text);
}

/* libpmix works out the other ranks' places from these. */
static void add_maps(void *list)
{
    struct buffer *names = buffer_create();
    struct buffer *ranks = buffer_create();

    for (const struct layout_node *node = host.layout->nodes;
         node < host.layout->nodes + host.layout->node_count; node++) {
        char *name = job_node_name(node);

        append(names, ",", name);
        append_ranks(ranks, node);
        free(name);
    }
    add_map(list, PMIX_NODE_MAP, PMIx_generate_regex, names);
    add_map(list, PMIX_PROC_MAP, PMIx_generate_ppn, ranks);
}

static void add_local_ranks(void *list)
{
    const struct layout_node *node = host.node;
    struct buffer *peers = buffer_create();
    char *name = job_node_name(node);

    append_ranks(peers, node);
    add(list, PMIX_LOCAL_PEERS, peers->data, PMIX_STRING);
    add(list, PMIX_LOCALLDR, &node->ranks[0], PMIX_PROC_RANK);
    add_count(list, PMIX_LOCAL_SIZE, node->rank_count);
    add_count(list, PMIX_NODE_SIZE, node->rank_count);
    for (uint32_t local = 0; local < node->rank_count; local++) {
        void *data = must_have(PMIx_Info_list_start());

        add(data, PMIX_RANK, &node->ranks[local], PMIX_PROC_RANK);
        add(data, PMIX_GLOBAL_RANK, &node->ranks[local], PMIX_PROC_RANK);
        add(data, PMIX_LOCAL_RANK, &(uint16_t){(uint16_t)local}, PMIX_UINT16);
        add(data, PMIX_NODE_RANK, &(uint16_t){(uint16_t)local}, PMIX_UINT16);
        add(data, PMIX_HOSTNAME, name, PMIX_STRING);
        add_count(data, PMIX_NODEID, (uint32_t)(node - host.layout->nodes));
        add_count(data, PMIX_APPNUM, host.applications[local]);
        add_list(list, PMIX_PROC_DATA, data);
    }
    buffer_release(peers);
    free(name);
}

/* Apart from our own files, as Open MPI empties it. */
static void add_directory(void *list)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/ranks", host.scratch);
    mkdir(path, 0700);
    add(list, PMIX_TMPDIR, path, PMIX_STRING);
    add(list, PMIX_NSDIR, path, PMIX_STRING);
    add(list, PMIX_TDIR_RMCLEAN, &(bool){true}, PMIX_BOOL);
}

static bool is_done(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t job_register(void)
{
    void *list = must_have(PMIx_Info_list_start());
    pmix_data_array_t array;
    pmix_proc_t proc;

    add(list, PMIX_JOBID, host.name, PMIX_STRING);
    add_count(list, PMIX_JOB_SIZE, host.layout->ranks);
    add_count(list, PMIX_MAX_PROCS, host.layout->universe);
    add_count(list, PMIX_UNIV_SIZE, host.layout->universe);
    add_count(list, PMIX_NUM_NODES, host.layout->node_count);
    add_count(list, PMIX_JOB_NUM_APPS, host.layout->applications);
    add_directory(list);
    add_maps(list);
    add_local_ranks(list);
    must_succeed(PMIx_Info_list_convert(list, &array));
    PMIx_Info_list_release(list);
    PMIX_LOAD_PROCID(&proc, host.name, PMIX_RANK_WILDCARD);

    pmix_status_t status = PMIx_server_register_nspace(proc.nspace, (int)host.node->rank_count,
                                                       array.array, array.size, NULL, NULL);

    PMIx_Data_array_destruct(&array);
    for (uint32_t local = 0; is_done(status) && local < host.node->rank_count; local++) {
        proc.rank = host.node->ranks[local];
        status = PMIx_server_register_client(&proc, geteuid(), getegid(),
                                             (void *)&host.node->ranks[local], NULL, NULL);
    }
    return is_done(status) ? PMIX_SUCCESS : status;
}
