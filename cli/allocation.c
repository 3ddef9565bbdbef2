#include "cli/allocation.h"

#include "common/must.h"
#include "spank/compat.h"

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <sys/param.h>

/* NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash */
static struct allocation_node *find_exactly(const struct allocation *allocation, const char *name)
{
    struct allocation_node *node = nullptr;

    HASH_FIND_STR(allocation->nodes, name, node);
    return node;
}

static struct allocation_node *add(struct allocation *allocation, const char *name, uint32_t slots)
{
    struct allocation_node *node = must_allocate(1, sizeof(*node));

    *node = (struct allocation_node){.name = must_have(strdup(name)), .slots = slots};
    HASH_ADD_KEYPTR(hh, allocation->nodes, node->name, strlen(node->name), node);
    return node;
}

void allocation_clear(struct allocation *allocation)
{
    struct allocation_node *node = allocation->nodes;

    HASH_CLEAR(hh, allocation->nodes);
    for (struct allocation_node *next = nullptr; node; node = next) {
        next = node->hh.next;
        free(node->name);
        free(node);
    }
}
/* NOLINTEND(clang-analyzer-*) */

static bool is_same_host(const char *a, const char *b)
{
    return a && strcspn(a, ".") == strcspn(b, ".") && strncasecmp(a, b, strcspn(b, ".")) == 0;
}

struct allocation_node *allocation_find(struct allocation *allocation, const char *name)
{
    struct allocation_node *node = find_exactly(allocation, name);
    static node_info_msg_t *cluster;

    if (node || allocation->job == 0)
        return node ? node : add(allocation, name, UINT32_MAX);
    if (!cluster && slurm_load_node(0, &cluster, SHOW_ALL) != SLURM_SUCCESS)
        return nullptr;
    for (const node_info_t *it = cluster->node_array;
         !node && it < cluster->node_array + cluster->record_count; it++) {
        if (it->name && (is_same_host(it->name, name) || is_same_host(it->node_hostname, name)))
            node = find_exactly(allocation, it->name);
    }
    return node;
}

struct walk {
    struct allocation *allocation;
    const resource_allocation_response_msg_t *granted;
    uint32_t cpus_per_task;
    uint32_t group;
    uint32_t index; /* within the group, or the step */
    const slurm_step_layout_t *layout;
};

static int add_granted(void *arg, const char *name)
{
    struct walk *walk = arg;

    if (walk->group < walk->granted->num_cpu_groups)
        add(walk->allocation, name,
            MAX(1, walk->granted->cpus_per_node[walk->group] / walk->cpus_per_task));
    if (walk->group < walk->granted->num_cpu_groups &&
        ++walk->index == walk->granted->cpu_count_reps[walk->group]) {
        walk->group++;
        walk->index = 0;
    }
    return 0;
}

static int count_tasks(void *arg, const char *name)
{
    struct walk *walk = arg;
    struct allocation_node *node = find_exactly(walk->allocation, name);

    if (node && walk->index < walk->layout->node_cnt)
        node->used += walk->layout->tasks[walk->index];
    walk->index++;
    return 0;
}

/* Slurm gives a step all of a node's CPUs unless it is told otherwise, so its tasks are counted. */
static void count_steps(struct allocation *allocation)
{
    job_step_info_response_msg_t *steps = nullptr;

    if (compat_load_steps(allocation->job, &steps) != SLURM_SUCCESS)
        return;
    for (job_step_info_t *it = steps->job_steps; it < steps->job_steps + steps->job_step_count;
         it++) {
        bool is_counted = it->step_id.job_id == allocation->job &&
                          it->step_id.step_id <= SLURM_MAX_NORMAL_STEP_ID;
        slurm_step_layout_t *layout =
            is_counted ? slurm_job_step_layout_get(&it->step_id) : nullptr;

        if (!layout)
            continue;
        compat_expand_hosts(it->nodes, count_tasks,
                            &(struct walk){.allocation = allocation, .layout = layout});
        slurm_job_step_layout_free(layout);
    }
    slurm_free_job_step_info_response_msg(steps);
}

static void find_part(struct allocation *allocation)
{
    job_info_msg_t *jobs = nullptr;

    if (compat_load_job(allocation->job, &jobs) != SLURM_SUCCESS)
        return;
    for (const job_info_t *it = jobs->job_array; it < jobs->job_array + jobs->record_count; it++) {
        if (it->job_id == allocation->job) {
            allocation->leader = it->het_job_id;
            allocation->part = it->het_job_offset;
        }
    }
    slurm_free_job_info_msg(jobs);
}

int allocation_load(struct allocation *allocation, uint32_t job, uint32_t cpus_per_task,
                    struct error *err)
{
    resource_allocation_response_msg_t *granted = nullptr;

    *allocation = (struct allocation){.job = job};
    if (job == 0)
        return 0;
    slurm_init(nullptr);
    if (compat_load_allocation(job, &granted) != SLURM_SUCCESS)
        return error_set(err, "cannot find the nodes of job %u: %s", job, slurm_strerror(errno));
    compat_expand_hosts(granted->node_list, add_granted,
                        &(struct walk){.allocation = allocation,
                                       .granted = granted,
                                       .cpus_per_task = cpus_per_task});
    slurm_free_resource_allocation_response_msg(granted);
    find_part(allocation);
    count_steps(allocation);
    return 0;
}
