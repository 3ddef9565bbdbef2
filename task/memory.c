#include "task/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

struct memory_files {
    const char *usage;
    const char *peak;
    const char *swap_limit;
    const char *anon; /* lines of memory.stat */
    const char *cache;
};

static const struct memory_files v1 = {"memory.usage_in_bytes", "memory.max_usage_in_bytes",
                                       "memory.memsw.limit_in_bytes", "rss", "cache"};
static const struct memory_files v2 = {"memory.current", "memory.peak", "memory.swap.max", "anon",
                                       "file"};

static uint64_t read_number(int fd)
{
    struct cgroup_text number;

    cgroup_read_again(fd, &number);
    return strtoull(number.text, nullptr, 10);
}

static uint64_t read_file(const struct memory *memory, const char *name)
{
    struct cgroup_text number;

    cgroup_read(memory->cgroup, name, &number);
    return strtoull(number.text, nullptr, 10);
}

int memory_open(struct memory *memory, const struct group *group, struct error *err)
{
    const struct memory_files *files = group->memory >= 0 ? &v1 : &v2;

    *memory = (struct memory){.cgroup = files == &v1 ? group->memory : group->tree,
                              .peak_fd = -1,
                              .own_ooms = -1,
                              .inherited_ooms = -1};
    memory->usage_fd = openat(memory->cgroup, files->usage, O_RDONLY | O_CLOEXEC);
    if (memory->usage_fd < 0 && errno == ENOENT)
        return 0;
    /* Before Linux 6.12, version 2's peak cannot be reset. */
    memory->peak_fd = openat(memory->cgroup, files->peak, O_RDWR | O_CLOEXEC);
    if (memory->peak_fd < 0)
        memory->peak_fd = openat(memory->cgroup, files->peak, O_RDONLY | O_CLOEXEC);
    if (memory->usage_fd < 0 || memory->peak_fd < 0)
        return error_set(err, "cannot open its %s: %m. Ask your admin to check the node",
                         files->peak);
    memory->files = files;
    return 0;
}

void memory_close(struct memory *memory)
{
    const int fds[] = {memory->usage_fd, memory->peak_fd, memory->own_ooms, memory->inherited_ooms};

    for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

/* Version 1 tells a cgroup of its own shortages and of those above it, all alike. */
static int count_ooms(int cgroup, const char *above, int *counter)
{
    int directory = cgroup_open(cgroup, above);
    int control = openat(directory, "memory.oom_control", O_RDONLY | O_CLOEXEC);

    *counter = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    int result = cgroup_write(directory, "cgroup.event_control", "%d %d", *counter, control);

    close(control);
    close(directory);
    return result;
}

/* The limit with swap may never be below the one without. */
static int limit_v1(struct memory *memory, uint64_t bytes, bool limits_swap)
{
    int64_t value = bytes ? (int64_t)bytes : -1;
    bool is_raise = (uint64_t)value > memory->limit && memory->limit != 0;

    if (memory->own_ooms < 0 && (count_ooms(memory->cgroup, "..", &memory->inherited_ooms) < 0 ||
                                 count_ooms(memory->cgroup, ".", &memory->own_ooms) < 0))
        return -1;
    if (limits_swap && is_raise &&
        cgroup_write(memory->cgroup, v1.swap_limit, "%" PRId64, value) < 0)
        return -1;
    if (cgroup_write(memory->cgroup, "memory.limit_in_bytes", "%" PRId64, value) < 0)
        return -1;
    return limits_swap && !is_raise ? cgroup_write(memory->cgroup, v1.swap_limit, "%" PRId64, value)
                                    : 0;
}

/* Version 2 has no limit on the sum, so the rank gets no swap. */
static int limit_v2(struct memory *memory, uint64_t bytes, bool limits_swap)
{
    if (limits_swap && cgroup_write(memory->cgroup, v2.swap_limit, bytes ? "0" : "max") < 0)
        return -1;
    if (bytes == 0)
        return cgroup_write(memory->cgroup, "memory.max", "max");
    return cgroup_write(memory->cgroup, "memory.max", "%" PRIu64, bytes);
}

int memory_limit(struct memory *memory, uint64_t bytes, struct error *err)
{
    struct sysinfo machine = {};

    if (bytes == memory->limit)
        return 0;

    bool limits_swap = faccessat(memory->cgroup, memory->files->swap_limit, F_OK, 0) == 0;

    if (!limits_swap && sysinfo(&machine) == 0 && machine.totalswap > 0)
        return error_set(err, "the node has swap but does not account for it, so mem= cannot hold. "
                              "Ask your admin to boot it with swapaccount=1");
    if ((memory->files == &v1 ? limit_v1 : limit_v2)(memory, bytes, limits_swap) < 0)
        return error_set(err, "cannot set mem=: %m. Ask your admin to check the node");
    memory->limit = bytes;
    return 0;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

/* Not usage less the rest: pages being freed leave memory.stat well before they leave the usage. */
static uint64_t kernels_share(const struct memory *memory, const struct cgroup_text *stat)
{
    if (memory->files == &v2)
        return cgroup_field(stat, "kernel") + cgroup_field(stat, "sock");
    return read_file(memory, "memory.kmem.usage_in_bytes");
}

bool memory_sample(struct memory *memory)
{
    struct cgroup_text stat;

    if (!memory->files)
        return false;

    uint64_t usage = read_number(memory->usage_fd);
    uint64_t peak = read_number(memory->peak_fd);

    if (usage == memory->last_usage && peak == memory->last_peak)
        return false;

    /* At once, so that no growth falls between this sample and the next. */
    uint64_t restart = write(memory->peak_fd, "0", 1) == 1 ? read_number(memory->peak_fd) : peak;

    peak = MAX(peak, restart);
    cgroup_read(memory->cgroup, "memory.stat", &stat);

    uint64_t shared = cgroup_field(&stat, "shmem");
    uint64_t anon = cgroup_field(&stat, memory->files->anon) + shared;
    uint64_t cache = less(cgroup_field(&stat, memory->files->cache), shared);
    uint64_t other = cache + kernels_share(memory, &stat);
    uint64_t spike = peak > memory->last_peak ? less(peak, MAX(other, memory->last_other)) : 0;
    uint64_t swap = memory->files == &v2 ? read_file(memory, "memory.swap.current")
                                         : cgroup_field(&stat, "swap");

    memory->anon = anon + swap;
    memory->anon_lately = MAX(anon, spike) + swap;
    memory->peak_anon = MAX(memory->peak_anon, memory->anon_lately);
    memory->peak_cache = MAX(memory->peak_cache, cache);
    memory->peak = MAX(memory->peak, peak + swap);
    memory->last_usage = usage;
    memory->last_other = other;
    memory->last_peak = restart;
    return true;
}

bool memory_ran_out(struct memory *memory)
{
    struct cgroup_text events;
    eventfd_t count = 0;

    if (memory->limit == 0)
        return false;
    if (memory->files == &v2) {
        cgroup_read(memory->cgroup, "memory.events.local", &events);
        return cgroup_field(&events, "oom") > 0;
    }
    /* The one above hears first, so in this order its shortage never passes for the rank's. */
    if (eventfd_read(memory->own_ooms, &count) == 0)
        memory->oom_count += (int64_t)count;
    if (eventfd_read(memory->inherited_ooms, &count) == 0)
        memory->oom_count -= (int64_t)count;
    return memory->oom_count > 0;
}

uint64_t memory_above(const struct memory *memory)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    struct cgroup_text text;

    cgroup_read(memory->cgroup, memory->files == &v1 ? "../memory.stat" : "../memory.max", &text);

    uint64_t limit = memory->files == &v1 ? cgroup_field(&text, "hierarchical_memory_limit")
                                          : strtoull(text.text, nullptr, 10);

    return limit != 0 && limit < machine ? limit : machine;
}
