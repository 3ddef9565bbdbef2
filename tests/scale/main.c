/*
 * scale-model [--whole] NODES RANKS-PER-NODE FANOUT PHASE...: runs a step through the phases, of
 * which the first joins it, and checks what comes of each. For each it prints a line for the nodes'
 * agents, with the highest of each figure, and a line for the root agent.
 */
#include "common/array.h"
#include "common/clock.h"
#include "common/loop.h"
#include "tests/scale/ranks.h"
#include "tests/scale/warden.h"

#include <err.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/param.h>

enum {
    PHASE_US = 100000000, /* of the model's time */
    NODES_MAX = 60000,    /* each takes a port */
    BCAST_BYTES = 1024,
    VALUE_BYTES = 4,
    BULK_BYTES = 8 * 1024,
    ARRIVAL_STRIDE = 65521, /* a prime: nodes do not call in the order of their ranks */
};

struct phase {
    const char *name;
    void (*act)(struct node *node);
    bool (*has_succeeded)(void);
    struct pattern_call call;
};

static const struct phase *phase;

static bool has_printed(const char *text)
{
    return memmem(step.printed->data, step.printed->length, text, strlen(text));
}

static bool is_last(const struct node *node)
{
    return node->index == step.node_count - 1;
}

static void join_in_haste(struct node *node)
{
    node->is_hasty = true;
    step_start_node(node);
}

static void meet(struct node *node)
{
    ranks_meet(node, step.node_count);
}

static void call(struct node *node)
{
    for (uint32_t local = 0; local < step.local_count; local++)
        ranks_call(node, local, &phase->call);
}

static void exchange(struct node *node)
{
    node->host.skips_pool = !node->pmi;
    ranks_exchange(node);
}

static void finish(struct node *node)
{
    ranks_finish(node);
    warden_tell_exits(node);
}

static void kill_one(struct node *node)
{
    if (is_last(node))
        warden_tell_killed(node);
}

static void call_without_one(struct node *node)
{
    for (uint32_t local = is_last(node); local < step.local_count; local++)
        ranks_call(node, local, &phase->call);
}

static bool ranks_are_answered(void)
{
    return step.replies == step_ranks() && step.printed->length == 0;
}

static bool one_is_answered(void)
{
    return step.replies == 1 && step.printed->length == 0;
}

static bool nodes_are_answered(void)
{
    return step.replies == step.node_count && step.printed->length == 0;
}

static bool ranks_and_nodes_are_answered(void)
{
    return step.replies == step_ranks() + step.node_count && step.printed->length == 0;
}

static bool accounts_are_reported(void)
{
    struct control_report done = {};
    uint64_t start_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID);

    meter_switch(&step.root);
    overseer_conclude(step.overseer, &done);
    meter_switch(nullptr);
    step.root.tally.cpu_us += clock_read_us(CLOCK_THREAD_CPUTIME_ID) - start_us;
    return !mesh_is_needed(step.mesh) && step.ended == 0 && has_printed("median") &&
           !has_printed("never came") && !has_printed("dropped");
}

static bool has_ended_naming_one(const char *before, const char *after)
{
    char text[96];

    snprintf(text, sizeof(text), "%srank %u on n%u%s", before, step_ranks() - step.local_count,
             step.node_count, after);
    return step.ended == step.node_count && has_printed(text);
}

static bool killed_is_named(void)
{
    return has_ended_naming_one("", ": killed");
}

static bool missing_is_named(void)
{
    return has_ended_naming_one("in barrier for ", ". Find");
}

static const struct phase phases[] = {
    /* One of these begins the step. */
    {"join", step_start_node, ranks_are_answered, {}},
    {"haste", join_in_haste, ranks_and_nodes_are_answered, {}},

    {"barrier", call, ranks_are_answered, {PATTERN_BARRIER, 0, 0}},
    {"bcast", call, ranks_are_answered, {PATTERN_BCAST, 0, BCAST_BYTES}},
    {"gather", call, one_is_answered, {PATTERN_GATHER, 0, VALUE_BYTES}},
    {"allgather", call, ranks_are_answered, {PATTERN_ALLGATHER, 0, VALUE_BYTES}},
    {"bulk", call, one_is_answered, {PATTERN_GATHER, 0, BULK_BYTES}},
    {"exchange", exchange, ranks_are_answered, {}},
    {"meeting", meet, nodes_are_answered, {}},

    /* Each of these ends the step. */
    {"exits", finish, accounts_are_reported, {}},
    {"failure", kill_one, killed_is_named, {}},
    {"timeout", call_without_one, missing_is_named, {PATTERN_BARRIER, 0, 0}},
};

static void on_cue(int, short, void *node)
{
    phase->act(node);
}

static void begin(struct host *host, uint64_t start_us)
{
    host->now_us = host->last_message_us = start_us;
    host->skips_pool = false;
    host->tally = (struct tally){
        .heap = (uint64_t)host->heap, .sockets = host->sockets, .depth = host->tally.depth};
}

static void keep_highest(struct host *highest, const struct host *host)
{
    struct tally *kept = &highest->tally;

    kept->messages = MAX(kept->messages, host->tally.messages);
    kept->bytes = MAX(kept->bytes, host->tally.bytes);
    kept->heap = MAX(kept->heap, host->tally.heap);
    kept->allocated = MAX(kept->allocated, host->tally.allocated);
    kept->sockets = MAX(kept->sockets, host->tally.sockets);
    kept->munge_calls = MAX(kept->munge_calls, host->tally.munge_calls);
    kept->cpu_us = MAX(kept->cpu_us, host->tally.cpu_us);
    kept->depth = MAX(kept->depth, host->tally.depth);
    highest->last_message_us = MAX(highest->last_message_us, host->last_message_us);
}

static void print_line(const char *agent, const struct host *host, uint64_t start_us)
{
    const struct tally *tally = &host->tally;
    const uint64_t figures[] = {tally->messages,  tally->bytes,   tally->heap,
                                tally->allocated, tally->sockets, tally->munge_calls,
                                tally->cpu_us,    tally->depth,   host->last_message_us - start_us};

    printf("%u %s %s", step.node_count, phase->name, agent);
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
        printf(" %" PRIu64, figures[i]);
    putchar('\n');
    fflush(stdout);
}

static void run_phase(uint64_t start_us)
{
    struct host highest = {};

    step.replies = 0;
    begin(&step.root, start_us);
    for (uint64_t i = 0; i < step.node_count; i++) {
        struct node *node = &step.nodes[(i + 1) * ARRIVAL_STRIDE % step.node_count];

        begin(&node->host, start_us);
        timer_soon(node->cue);
    }
    loop_run_until(start_us + PHASE_US);
    step_require(phase->has_succeeded(), phase->name);
    for (uint32_t i = 0; i < step.node_count; i++)
        keep_highest(&highest, &step.nodes[i].host);
    print_line("node", &highest, start_us);
    print_line("root", &step.root, start_us);
}

static const struct phase *find_phase(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(phases); i++) {
        if (strcmp(phases[i].name, name) == 0)
            return &phases[i];
    }
    errx(2, "no phase '%s'", name);
}

int main(int argc, char *argv[])
{
    step.is_whole = argc > 1 && strcmp(argv[1], "--whole") == 0;
    argc -= step.is_whole;
    argv += step.is_whole;
    if (argc < 5 || text_parse_number(argv[1], 2, NODES_MAX, &step.node_count) < 0 ||
        text_parse_number(argv[2], 2, SHAPE_RANKS_MAX / NODES_MAX, &step.local_count) < 0 ||
        text_parse_number(argv[3], SHAPE_FANOUT_MIN, SHAPE_FANOUT_MAX, &step.fanout) < 0 ||
        (strcmp(argv[4], "join") != 0 && strcmp(argv[4], "haste") != 0))
        errx(2, "usage: scale-model [--whole] NODES RANKS-PER-NODE FANOUT join|haste [PHASE...]");

    /* Node after node takes and frees the same few megabytes, which need not be mapped anew. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    step.printed = buffer_create();
    step.nodes = must_allocate(step.node_count, sizeof(*step.nodes));
    for (uint32_t i = 0; i < step.node_count; i++) {
        step.nodes[i].index = i;
        step.nodes[i].cue = timer_new(host_base(&step.nodes[i].host), on_cue, &step.nodes[i]);
    }
    meter_switch(&step.root);
    step_start_root();
    meter_switch(nullptr);
    puts("nodes phase agent messages bytes heap allocated sockets munge cpu_us depth model_us");
    for (int i = 4; i < argc; i++) {
        phase = find_phase(argv[i]);
        run_phase((uint64_t)(i - 4) * PHASE_US);
    }
    return EXIT_SUCCESS;
}
