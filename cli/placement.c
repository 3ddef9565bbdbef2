#include "cli/placement.h"

#include "common/file.h"
#include "common/must.h"
#include "common/text.h"
#include "mpi/spawn/hosts.h"
#include "mpi/spawn/plan.h"
#include "spank/compat.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    HOSTFILE_MAX = 16 << 20
};

struct entry {
    struct allocation_node *node;
    uint32_t slots;
};

/* Commands that name the same hosts go on through them from where the last stopped. */
struct hosts {
    struct allocation *allocation;
    const char *source; /* the plan's word, after its letter */
    struct entry *entries;
    uint32_t count;
    uint32_t at;
    uint32_t filled;

    /* While an entry is read. */
    uint32_t slots;
    struct error *err;
};

static int add_host(void *arg, const char *name)
{
    struct hosts *hosts = arg;
    struct allocation_node *node = allocation_find(hosts->allocation, name);

    if (!node)
        return error_set(hosts->err, "%s is not one of the nodes of job %u", name,
                         hosts->allocation->job);
    if (hosts->count == PLAN_RANKS_MAX)
        return error_set(hosts->err, "there are more than %d hosts", PLAN_RANKS_MAX);
    hosts->entries = must_grow(hosts->entries, hosts->count, sizeof(*hosts->entries));
    hosts->entries[hosts->count++] = (struct entry){node, hosts->slots};
    return 0;
}

static int add_entry(void *arg, const char *name, uint32_t slots, struct error *err)
{
    struct hosts *hosts = arg;

    hosts->slots = slots;
    hosts->err = err;
    error_set(err, "'%s' is not a host, or a range such as n[1-4]", name);
    return compat_expand_hosts(name, add_host, hosts);
}

static int read_hostfile(struct hosts *hosts, const char *directory, struct error *err)
{
    char path[2 * PATH_MAX];
    bool is_relative = directory && hosts->source[0] != '/';

    snprintf(path, sizeof(path), "%s/%s", is_relative ? directory : "",
             hosts->source + (hosts->source[0] == '/'));

    struct buffer *contents = file_read(path, HOSTFILE_MAX, err);
    const char *text = contents ? file_text(contents, err) : nullptr;
    int result = text ? hosts_parse(text, true, add_entry, hosts, err) : -1;

    buffer_release(contents);
    return result;
}

static int choose_hosts(struct hosts *hosts, const char *source, const char *directory,
                        struct error *err)
{
    bool is_file = source[-1] == PLAN_HOSTFILE;
    struct error why;
    char shown[256];

    if (hosts->source && strcmp(hosts->source - 1, source - 1) == 0)
        return 0;
    free(hosts->entries);
    *hosts = (struct hosts){.allocation = hosts->allocation, .source = source};

    int result = is_file ? read_hostfile(hosts, directory, &why)
                         : hosts_parse(source, false, add_entry, hosts, &why);

    hosts->err = nullptr;
    if (result == 0 && hosts->count > 0)
        return 0;
    text_escape(shown, sizeof(shown), source, strlen(source));
    error_set(err, "%s '%s': %s", is_file ? "host file" : "hosts", shown,
              result < 0 ? why.text : "it names no host");
    return -1;
}

static void place(struct placement *placement, uint32_t rank, struct allocation_node *node)
{
    placement->nodes[rank] = node;
    placement->sharing += node->used++ >= node->slots;
}

static void place_on_hosts(struct placement *placement, uint32_t rank, struct hosts *hosts)
{
    place(placement, rank, hosts->entries[hosts->at].node);
    if (++hosts->filled < hosts->entries[hosts->at].slots)
        return;
    hosts->filled = 0;
    hosts->at = (hosts->at + 1) % hosts->count;
}

/* Free CPUs in order; then round after round, to the nodes that are least over. */
static void place_the_rest(struct placement *placement, struct allocation *allocation)
{
    struct allocation_node *node = allocation->nodes;
    uint64_t excess = 0;

    for (uint32_t rank = 0; rank < placement->count; rank++) {
        while (!placement->nodes[rank] && node->used >= node->slots + excess) {
            excess += !node->hh.next;
            node = node->hh.next ? node->hh.next : allocation->nodes;
        }
        if (!placement->nodes[rank])
            place(placement, rank, node);
    }
}

static int count_ranks(struct reader plan, uint32_t *count, struct error *err)
{
    struct plan_command command;

    for (*count = 0; plan_next_command(&plan, &command); *count += command.count) {
        const char *program = plan_find(command.words, PLAN_ARGUMENT);

        if (command.count == 0 || *count + command.count > PLAN_RANKS_MAX)
            return error_set(err, "each command needs a count from 1, and all together at most %d",
                             PLAN_RANKS_MAX);
        if (!program || !program[0])
            return error_set(err, "a command has no program");
    }
    return *count > 0 ? 0 : error_set(err, "there is no command");
}

int placement_make(struct reader plan, struct allocation *allocation, struct placement *placement,
                   struct error *err)
{
    const char *directory = plan_find(plan, PLAN_DIRECTORY);
    struct hosts hosts = {.allocation = allocation};
    struct plan_command command;
    int result = 0;

    *placement = (struct placement){};
    if (count_ranks(plan, &placement->count, err) < 0)
        return -1;
    placement->nodes = must_allocate(placement->count, sizeof(struct allocation_node *));
    for (uint32_t first = 0; result == 0 && plan_next_command(&plan, &command);
         first += command.count) {
        const char *source = plan_find(command.words, PLAN_HOSTS);

        source = source ? source : plan_find(command.words, PLAN_HOSTFILE);
        if (!source && allocation->job == 0)
            result = error_set(
                err, "outside a job, it needs a host file; run it under sbatch or salloc");
        if (source)
            result = choose_hosts(&hosts, source, directory, err);
        for (uint32_t i = 0; source && result == 0 && i < command.count; i++)
            place_on_hosts(placement, first + i, &hosts);
    }
    free(hosts.entries);
    if (result == 0)
        place_the_rest(placement, allocation);
    return result;
}
