#include "task/orders.h"

#include "common/clock.h"
#include "common/loop.h"
#include "common/table.h"
#include "common/text.h"
#include "task/account.h"
#include "task/bounds.h"
#include "task/rank.h"

#include <signal.h>
#include <sys/param.h>

enum {
    FREEZE_TIMEOUT_S = 10,
    FREEZE_POLL_MAX_MS = 50
};

/* The ranks of one order that are not yet frozen. The kernel's own notice can be 10 ms late. */
struct freezing {
    struct event *poll;
    uint32_t id;
    uint64_t since_us;
    uint32_t count;
    struct rank *ranks[];
};

static void reply(struct rank *rank, uint32_t id, enum account_detail detail, const char *error)
{
    json_t *row = account_row(rank, detail);

    if (error)
        json_object_set_new(row, "error", table_string(error));
    herald_send_row(rank->warden->herald,
                    (struct bulletin){BULLETIN_REPLY, rank->number, id, 0, nullptr}, row);
}

static void on_freeze_poll(int, short, void *arg)
{
    struct freezing *freezing = arg;
    uint64_t waited_ms = (clock_now_us() - freezing->since_us) / 1000;
    uint32_t left = 0;

    for (uint32_t i = 0; i < freezing->count; i++) {
        struct rank *rank = freezing->ranks[i];

        if (rank->phase != RANK_LIVE)
            continue;
        if (!rank->suspended || rank->suspended_by_slurm || group_is_frozen(&rank->group))
            reply(rank, freezing->id, ACCOUNT_STATE, nullptr);
        else if (waited_ms >= FREEZE_TIMEOUT_S * 1000UL)
            reply(rank, freezing->id, ACCOUNT_STATE,
                  "a process is stuck in the kernel, and will stop when it returns; srig ps shows "
                  "it as D");
        else
            freezing->ranks[left++] = rank;
    }
    freezing->count = left;
    if (left > 0) {
        timer_start(freezing->poll, (uint32_t)MIN(1 + waited_ms / 8, FREEZE_POLL_MAX_MS));
        return;
    }
    event_free(freezing->poll);
    free(freezing);
}

static int change_limits(struct rank *rank, const struct order *order, struct error *err)
{
    struct limits_policy policy = rank->warden->charter.policy;
    struct limits asked = {};
    struct limits granted;

    policy.defaults = rank->limits;
    if (limits_parse(order->limits, &asked, err) < 0 ||
        limits_grant(&policy, &asked, &granted, err) < 0)
        return -1;
    limits_share_out(&granted, &policy.ceilings, rank->warden->share_bytes);
    for (enum limit limit = 0; limit < LIMITS && order->number; limit++) {
        if (!limit_only_warns(limit) && limits_have(&rank->limits, limit) &&
            granted.of[limit] > rank->limits.of[limit])
            return error_set(err, "a contained rank cannot raise %s=; run srig outside the step",
                             limit_name(limit));
    }
    return bounds_change(rank, granted, err);
}

/* The rank's final row is the reply. */
static void kill_rank(struct rank *rank, uint8_t exit_code)
{
    if (!rank->exited && !rank->killed)
        rank_fail(rank, exit_code ? BULLETIN_KILLED : BULLETIN_PARDONED, exit_code, &rank->task,
                  "killed by srig kill, with exit code %u", exit_code);
    rank_kill(rank);
}

static void carry_out(struct rank *rank, const struct order *order, struct freezing *freezing)
{
    enum account_detail detail = ACCOUNT_STATE;
    struct error err;
    int result = 0;

    switch (order->verb) {
    case ORDER_PS:
        detail = ACCOUNT_PROCESSES;
        break;
    case ORDER_STAT:
        detail = ACCOUNT_USAGE;
        bounds_review(rank);
        bounds_sample(rank, true);
        break;
    case ORDER_SUSPEND:
    case ORDER_RESUME:
        if (rank_suspend(rank, order->verb == ORDER_SUSPEND) < 0) {
            result = error_set(&err, "cannot write to its cgroup: %m");
        } else if (rank->suspended) {
            freezing->ranks[freezing->count++] = rank;
            return;
        }
        break;
    case ORDER_KILL:
        kill_rank(rank, (uint8_t)order->number);
        return;
    case ORDER_SIGNAL:
        rank_signal(rank, (int)order->number);
        break;
    case ORDER_LIMIT:
        result = order->limits[0] ? change_limits(rank, order, &err) : 0;
        break;
    default:
        return;
    }
    reply(rank, order->id, detail, result < 0 ? err.text : nullptr);
}

void orders_carry_out(struct warden *warden, const struct order *order)
{
    uint32_t count = warden->charter.local_count;
    struct freezing *freezing = must_allocate(1, sizeof(*freezing) + count * sizeof(struct rank *));

    *freezing = (struct freezing){timer_new(warden->base, on_freeze_poll, freezing), order->id,
                                  clock_now_us(), 0};
    FOR_EACH_RANK (rank, warden) {
        if (rank->phase == RANK_LIVE &&
            (!order->ranks[0] || text_lists_rank(order->ranks, rank->number)))
            carry_out(rank, order, freezing);
    }
    on_freeze_poll(-1, 0, freezing);
}
