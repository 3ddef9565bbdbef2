#include "mpi/spawn/family.h"

#include "common/loop.h"
#include "common/process.h"
#include "common/text.h"
#include "mpi/spawn/plan.h"
#include "mpi/world/helper.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>

enum {
    CHILDREN_MAX = 512,
    LAUNCH_TIMEOUT_S = 300,
    FAREWELL_MS = 50, /* a child's last letter and its srun's exit come in either order */
};

struct child {
    LIST_ENTRY(child) entry;
    struct family *family;
    uint32_t id;
    struct letter request;
    int plan; /* srig empties the file if it has said that CPUs are shared */
    pid_t srun;
    struct event *exit; /* nullptr once that is collected */
    struct event *timer;
    int status;
    bool is_launched;
    uint32_t step;
    bool took_leave;
};

struct family {
    struct family_parts parts;
    const struct family_ops *ops;
    void *arg;
    LIST_HEAD(, child) children;
    uint32_t child_count;
    uint32_t last_id;
    bool is_ending;
    bool has_shared;
    uint8_t exit_code;

    bool has_parent;
    uint32_t parent_step;
    uint32_t own_id; /* among the parent's children */
};

static void answer(struct family *family, const struct letter *request, enum post_status status,
                   uint32_t step)
{
    struct buffer *body = buffer_create();

    buffer_put_u32(body, step);

    const struct letter letter = letter_answer(request, status, body->data, body->length);

    post_send(family->parts.post, &letter);
    buffer_release(body);
}

static void collect(struct child *child)
{
    child->status = helper_collect(child->srun, 0);
    watch_close(child->exit);
    child->exit = nullptr;
}

static void discard(struct child *child)
{
    if (child->exit)
        collect(child);
    child->family->child_count--;
    LIST_REMOVE(child, entry);
    event_free(child->timer);
    close(child->plan);
    free(child);
}

static void conclude(struct child *child)
{
    struct family *family = child->family;
    struct failure failure = {FAILURE_CAUSE, text_exit_code(child->status), {""}};
    bool is_fatal =
        child->is_launched && child->status != 0 && !child->took_leave && !family->is_ending;

    error_set(
        &failure.why,
        "step %u.%u, which rank %u spawned, failed with status %u. Its own messages above say why",
        family->parts.setup->job, child->step, child->request.from.rank, failure.exit_code);
    if (!child->is_launched && !family->is_ending)
        answer(family, &child->request, POST_MISSING, 0);
    if (child->is_launched && !family->is_ending)
        family->exit_code = MAX(family->exit_code, failure.exit_code);
    discard(child);
    if (is_fatal)
        family->ops->failed(family->arg, &failure);
    family->ops->changed(family->arg);
}

static void on_exited(int, short, void *arg)
{
    struct child *child = arg;

    collect(child);
    timer_start(child->timer, child->took_leave ? 0 : FAREWELL_MS);
}

static void on_timer(int, short, void *arg)
{
    struct child *child = arg;

    if (child->exit)
        dprintf(child->family->parts.errors,
                "rigging: spawn: the step has not started after %d s. Check the job's nodes\n",
                LAUNCH_TIMEOUT_S);
    conclude(child);
}

static int write_plan(const struct child *child)
{
    const struct family *family = child->family;
    const struct control_setup *setup = family->parts.setup;
    struct buffer *plan = buffer_create();
    char srun[PATH_MAX] = "";
    char link[32];

    snprintf(link, sizeof(link), "/proc/%d/exe", setup->srun);
    if (readlink(link, srun, sizeof(srun) - 1) > 0 && access(srun, X_OK) == 0)
        plan_put(plan, PLAN_SRUN, srun);
    buffer_put_format(plan, "%c%u", PLAN_JOB, setup->job);
    buffer_put_format(plan, "%c%u %u", PLAN_PARENT, setup->step, child->request.from.rank);
    buffer_put_format(plan, "%c%u %d %u", PLAN_TICKET, setup->step, setup->srun, child->id);
    if (family->has_shared)
        plan_put(plan, PLAN_QUIET, "");
    for (const char *option = setup->heritage; *option; option += strlen(option) + 1)
        plan_put(plan, PLAN_OPTION, option);
    buffer_put(plan, child->request.body.next, child->request.body.left);

    int file = memfd_create("rigging-plan", MFD_CLOEXEC);

    must_succeed(file);
    must_succeed((int)pwrite(file, plan->data, plan->length, 0));
    buffer_release(plan);
    return file;
}

static bool on_spawn(void *arg, struct letter *letter)
{
    struct family *family = arg;
    const struct family_parts *parts = &family->parts;

    if (family->is_ending)
        return true;
    if (family->child_count == CHILDREN_MAX) {
        dprintf(parts->errors,
                "rigging: spawn: %d spawned steps are running, which is the limit. Spawn more "
                "ranks at a time\n",
                CHILDREN_MAX);
        answer(family, letter, POST_FULL, 0);
        return true;
    }

    struct child *child = must_allocate(1, sizeof(*child));

    *child = (struct child){.family = family, .id = ++family->last_id, .request = *letter};
    child->plan = write_plan(child);
    child->srun = helper_start_srig("spawn", "--plan",
                                    (const int[]){child->plan, parts->output, parts->errors});
    child->exit = watch_readable(parts->base, process_open(child->srun), on_exited, child);
    child->timer = timer_new(parts->base, on_timer, child);
    timer_start(child->timer, LAUNCH_TIMEOUT_S * 1000);
    LIST_INSERT_HEAD(&family->children, child, entry);
    family->child_count++;
    return true;
}

static void tell_parent(struct family *family, enum post_box box)
{
    const struct letter letter = {.to = {family->parent_step, POST_ROOT},
                                  .box = box,
                                  .from = {family->parts.setup->step, POST_ROOT},
                                  .id = family->own_id};

    if (family->has_parent)
        post_send(family->parts.post, &letter);
}

static bool on_news(void *arg, struct letter *letter)
{
    struct family *family = arg;
    struct child *child = LIST_FIRST(&family->children);
    struct stat plan;

    if (letter->from.step == family->parts.setup->step) {
        tell_parent(family, POST_LAUNCHED);
        return true;
    }
    while (child && child->id != letter->id)
        child = LIST_NEXT(child, entry);
    if (child && letter->box == POST_FAREWELL) {
        child->took_leave = true;
    } else if (child && !child->is_launched) {
        child->is_launched = true;
        child->step = letter->from.step;
        family->has_shared |= fstat(child->plan, &plan) == 0 && plan.st_size == 0;
        if (child->exit)
            event_del(child->timer);
        answer(family, &child->request, POST_OK, child->step);
    }
    return true;
}

void family_take_leave(struct family *family)
{
    tell_parent(family, POST_FAREWELL);
}

bool family_has_children(const struct family *family)
{
    return family->child_count > 0;
}

void family_end(struct family *family)
{
    struct child *child = nullptr;

    family->is_ending = true;
    LIST_FOREACH (child, &family->children, entry) {
        if (child->exit)
            kill(child->srun, SIGKILL);
    }
}

uint8_t family_exit_code(const struct family *family)
{
    return family->exit_code;
}

struct family *family_create(const struct family_parts *parts, const struct family_ops *ops,
                             void *arg)
{
    struct family *family = must_allocate(1, sizeof(*family));
    char *ticket = (char *)parts->setup->parent;

    *family = (struct family){.parts = *parts, .ops = ops, .arg = arg, .has_parent = ticket[0]};
    family->parent_step = (uint32_t)strtoul(ticket, &ticket, 10);

    uint32_t parents_srun = (uint32_t)strtoul(ticket, &ticket, 10);

    family->own_id = (uint32_t)strtoul(ticket, nullptr, 10);
    if (family->has_parent)
        switchboard_dial(parts->switchboard, family->parent_step, parents_srun, "127.0.0.1");
    post_subscribe(parts->post, POST_SPAWN, on_spawn, family);
    post_subscribe(parts->post, POST_LAUNCHED, on_news, family);
    post_subscribe(parts->post, POST_FAREWELL, on_news, family);
    return family;
}

void family_destroy(struct family *family)
{
    for (struct child *child = LIST_FIRST(&family->children), *next = nullptr; child;
         child = next) {
        next = LIST_NEXT(child, entry);
        discard(child);
    }
    free(family);
}
