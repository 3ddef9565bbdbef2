#include "common/must.h"
#include "mpi/pmix/host/host.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * If another step's ranks looked local to some of ours, Open MPI 4 would hang. Open MPI 6, which
 * comes with a newer libpmix, will not connect to its own address unless they do.
 */
#define SHOWS_OTHER_STEPS_NODES (PMIX_VERSION_MAJOR >= 6)

static char *name_in(const struct layout *layout, const struct layout_node *node)
{
    const struct layout_node *first = layout->nodes;
    char *name = nullptr;

    while (first->part != node->part && strcmp(first->name, node->name) != 0)
        first++;
    if (first->part == node->part)
        return must_have(strdup(node->name));
    must_succeed(asprintf(&name, "%s-part%u", node->name, node->part));
    return name;
}

char *job_node_name(const struct layout_node *node)
{
    return name_in(host.layout, node);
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
    char *folded = nullptr;

    must_succeed(fold((const char *)text->data, &folded));
    add(list, key, folded, PMIX_REGEX);
    free(folded);
    buffer_release(text);
}

/* libpmix works out the other ranks' places from these. */
static void add_maps(void *list, const struct layout *layout, uint32_t step)
{
    struct buffer *names = buffer_create();
    struct buffer *ranks = buffer_create();

    for (const struct layout_node *node = layout->nodes; node < layout->nodes + layout->node_count;
         node++) {
        char *name = step == host.step || SHOWS_OTHER_STEPS_NODES ? name_in(layout, node) : nullptr;

        if (!name)
            must_succeed(asprintf(&name, "%s-step%u-part%u", node->name, step, node->part));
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

/* Takes over the list. */
static pmix_status_t register_step(void *list, uint32_t step, const struct layout *layout,
                                   uint32_t local_count)
{
    pmix_data_array_t array;
    pmix_nspace_t name;

    PMIX_LOAD_NSPACE(name, world_name_of(host.job, step).text);
    add(list, PMIX_JOBID, name, PMIX_STRING);
    add_count(list, PMIX_JOB_SIZE, layout->ranks);
    add_count(list, PMIX_MAX_PROCS, layout->universe);
    add_count(list, PMIX_UNIV_SIZE, layout->universe);
    add_count(list, PMIX_NUM_NODES, layout->node_count);
    add_maps(list, layout, step);
    must_succeed(PMIx_Info_list_convert(list, &array));
    PMIx_Info_list_release(list);

    pmix_status_t status = PMIx_server_register_nspace(name, (int)local_count, array.array,
                                                       array.size, nullptr, nullptr);

    PMIx_Data_array_destruct(&array);
    return is_done(status) ? PMIX_SUCCESS : status;
}

pmix_status_t job_register(void)
{
    void *list = must_have(PMIx_Info_list_start());
    pmix_proc_t proc;

    add_count(list, PMIX_JOB_NUM_APPS,
              host.origin.applications ? host.origin.applications : host.layout->applications);
    if (host.origin.has_parent) {
        PMIX_LOAD_PROCID(&proc, world_name_of(host.job, host.origin.parent.step).text,
                         host.origin.parent.rank);
        add(list, PMIX_SPAWNED, &(bool){true}, PMIX_BOOL);
        add(list, PMIX_PARENT_ID, &proc, PMIX_PROC);
    }
    add_directory(list);
    add_local_ranks(list);

    pmix_status_t status = register_step(list, host.step, host.layout, host.node->rank_count);

    for (uint32_t local = 0; is_done(status) && local < host.node->rank_count; local++) {
        PMIX_LOAD_PROCID(&proc, host.name.text, host.node->ranks[local]);
        status = PMIx_server_register_client(&proc, geteuid(), getegid(),
                                             (void *)&host.node->ranks[local], nullptr, nullptr);
    }
    return is_done(status) ? PMIX_SUCCESS : status;
}

static uint32_t *foreign_steps;
static size_t foreign_count;

static uint32_t *find_foreign(uint32_t step)
{
    return lfind(&step, foreign_steps, &foreign_count, sizeof(step), text_compare_ranks);
}

pmix_status_t job_register_foreign(uint32_t step, uint32_t ranks, struct reader seats)
{
    if (step == host.step || find_foreign(step))
        return PMIX_SUCCESS;

    struct layout *layout = ranks <= SHAPE_RANKS_MAX ? layout_decode(seats, ranks) : nullptr;
    pmix_status_t status = layout
                               ? register_step(must_have(PMIx_Info_list_start()), step, layout, 0)
                               : PMIX_ERR_BAD_PARAM;

    foreign_steps = must_grow(foreign_steps, foreign_count, sizeof(step));
    foreign_steps[foreign_count++] = step;
    layout_destroy(layout);
    return status;
}

void job_forget(uint32_t step)
{
    uint32_t *found = find_foreign(step);
    pmix_nspace_t name;

    if (!found)
        return;
    *found = foreign_steps[--foreign_count];
    PMIX_LOAD_NSPACE(name, world_name_of(host.job, step).text);
    PMIx_server_deregister_nspace(name, nullptr, nullptr);
}
