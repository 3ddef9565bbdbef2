#include "task/tracer.h"

#include "common/loop.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include <bpf/libbpf.h>
#include <bpf/skel_internal.h>

alignas(8) static const unsigned char probe_object[] = {
#embed "task/probe.bpf.o"
};

#define NEEDS "--contain needs Linux 5.19 or later, with BTF and BPF tracing"

enum {
    GATHER_MS = 10,
    DRAIN_RECORDS_MAX = PROBE_RING_BYTES / sizeof(struct probe_record),
    MAPS = 7,
    PROGRAMS = 10,
};

/* Where the loader leaves its descriptors, in the order of the object's maps and programs. */
struct loaded {
    struct bpf_loader_ctx head;
    struct bpf_map_desc maps[MAPS];
    struct bpf_prog_desc programs[PROGRAMS];
};

struct tracer {
    const struct tracer_ops *ops;
    void *arg;
    struct ring_buffer *ring;
    struct event *gather;
    volatile struct probe_node *node;
    volatile struct probe_rank *ranks;
    int groups;
    int pages_program; /* -1 once it is attached */
    uint32_t taken;
    uint64_t dropped;
};

/*
 * libbpf would fit the programs to the kernel itself, but parsing the kernel's BTF takes it longer
 * than all the rest of a launch. This has the kernel do the fitting, from the copy that it holds.
 */
static int load(struct bpf_object *object, uint32_t local_count, struct loaded *loaded)
{
    struct gen_loader_opts loader = {.sz = sizeof(loader)};

    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "groups"), local_count);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ranks"), local_count);
    if (bpf_object__gen_loader(object, &loader) < 0 || bpf_object__load(object) < 0)
        return -1;
    loaded->head.sz = sizeof(*loaded);
    return bpf_load_and_run(&(struct bpf_load_and_run_opts){.ctx = &loaded->head,
                                                            .data = loader.data,
                                                            .data_sz = loader.data_sz,
                                                            .insns = loader.insns,
                                                            .insns_sz = loader.insns_sz});
}

static int find_map(const struct bpf_object *object, const struct loaded *loaded, const char *name)
{
    const struct bpf_map *map = nullptr;

    for (int i = 0; i < MAPS && (map = bpf_object__next_map(object, map)); i++) {
        if (strstr(bpf_map__name(map), name))
            return loaded->maps[i].map_fd;
    }
    return -1;
}

static void *share(int map, size_t size)
{
    void *shared = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

    return shared == MAP_FAILED ? nullptr : shared;
}

static int attach(const char *tracepoint, int program, struct error *err)
{
    if (bpf_raw_tracepoint_open(tracepoint, program) < 0)
        return error_set(err, "cannot trace %s in the kernel: %m. " NEEDS, tracepoint);
    return 0;
}

static int attach_all(struct tracer *tracer, const struct bpf_object *object,
                      const struct loaded *loaded, struct error *err)
{
    struct bpf_program *program = nullptr;

    for (int i = 0; i < PROGRAMS && (program = bpf_object__next_program(object, program)); i++) {
        const char *tracepoint = basename(bpf_program__section_name(program));
        int fd = loaded->programs[i].prog_fd;

        if (strcmp(tracepoint, "raw_tp") == 0) {
            if (bpf_prog_test_run_opts(
                    fd, &(struct bpf_test_run_opts){.sz = sizeof(struct bpf_test_run_opts)}) < 0)
                return error_set(err, "cannot run a BPF program: %m. " NEEDS);
        } else if (strcmp(tracepoint, "rss_stat") == 0) {
            tracer->pages_program = fd;
        } else if (attach(tracepoint, fd, err) < 0) {
            return -1;
        }
    }
    return 0;
}

int tracer_watch_pages(struct tracer *tracer, struct error *err)
{
    if (tracer->pages_program >= 0 && attach("rss_stat", tracer->pages_program, err) < 0)
        return -1;
    tracer->pages_program = -1;
    return 0;
}

/* An error ends the drain, which a storm of forks would otherwise keep from ever returning. */
static int on_record(void *arg, void *record, size_t)
{
    struct tracer *tracer = arg;

    tracer->ops->record(tracer->arg, record);
    return ++tracer->taken < DRAIN_RECORDS_MAX ? 0 : -EAGAIN;
}

void tracer_drain(struct tracer *tracer)
{
    uint64_t lost = tracer->node->dropped - tracer->dropped;

    tracer->taken = 0;
    ring_buffer__consume(tracer->ring);
    /* Whoever drains may have taken the record that was to wake the loop. */
    if (!tracer->node->dozing && !timer_running(tracer->gather))
        timer_start(tracer->gather, GATHER_MS);
    tracer->dropped += lost;
    if (lost > 0)
        tracer->ops->dropped(tracer->arg, lost);
}

static void on_wake(int, short, void *tracer)
{
    tracer_drain(tracer);
}

static void on_gathered(int, short, void *arg)
{
    struct tracer *tracer = arg;

    tracer_drain(tracer);
    if (tracer->taken > 0)
        return;
    event_del(tracer->gather);
    tracer->node->dozing = true;
    atomic_thread_fence(memory_order_seq_cst);
    tracer_drain(tracer);
}

static int start(struct tracer *tracer, struct bpf_object *object, const struct tracer_setup *setup,
                 struct error *err)
{
    struct loaded loaded = {};

    if (!object || load(object, setup->local_count, &loaded) < 0)
        return error_set(err, "cannot load BPF programs: %m. " NEEDS);
    tracer->groups = find_map(object, &loaded, "groups");
    tracer->node = share(find_map(object, &loaded, ".bss"), sizeof(*tracer->node));
    tracer->ranks =
        share(find_map(object, &loaded, "ranks"), setup->local_count * sizeof(*tracer->ranks));
    tracer->ring = ring_buffer__new(find_map(object, &loaded, "ring"), on_record, tracer, nullptr);
    if (!tracer->node || !tracer->ranks || !tracer->ring)
        return error_set(err, "cannot share memory with the kernel: %m");
    *tracer->node = (struct probe_node){
        .dozing = true, .stepd = setup->stepd, .memory_hierarchy = setup->memory_hierarchy};
    return attach_all(tracer, object, &loaded, err);
}

struct tracer *tracer_create(struct event_base *base, const struct tracer_setup *setup,
                             const struct tracer_ops *ops, void *arg, struct error *err)
{
    struct tracer *tracer = must_allocate(1, sizeof(*tracer));
    struct bpf_object *object = bpf_object__open_mem(probe_object, sizeof(probe_object), nullptr);
    int result = start(tracer, object, setup, err);

    bpf_object__close(object);
    if (result < 0) {
        free(tracer);
        return nullptr;
    }
    tracer->ops = ops;
    tracer->arg = arg;
    tracer->gather = timer_new(base, on_gathered, tracer);
    watch_readable(base, ring_buffer__epoll_fd(tracer->ring), on_wake, tracer);
    return tracer;
}

volatile struct probe_rank *tracer_rank(const struct tracer *tracer, uint32_t local)
{
    return &tracer->ranks[local];
}

int tracer_follow(struct tracer *tracer, uint32_t local, int cgroup, pid_t task, struct error *err)
{
    struct stat directory;

    tracer->ranks[local] = (struct probe_rank){.task = task, .total = 1, .active = 1, .peak = 1};
    if (fstat(cgroup, &directory) < 0 ||
        bpf_map_update_elem(tracer->groups, &(uint64_t){directory.st_ino}, &local, BPF_NOEXIST) < 0)
        return error_set(err, "cannot trace its cgroup: %m");
    return 0;
}
