#include "common/must.h"
#include "mpi/pmix/host/host.h"

/* In order and each once. A step that has the wildcard has nothing else. */
struct party {
    struct post_address *members;
    size_t count;
};

/* The wildcard comes first. */
static int compare_members(const void *a, const void *b)
{
    const struct post_address *left = a;
    const struct post_address *right = b;
    int32_t ranks[] = {(int32_t)left->rank, (int32_t)right->rank};

    return left->step != right->step ? text_compare_ranks(a, b)
                                     : (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
}

static bool read_member(const pmix_proc_t *proc, struct post_address *member)
{
    member->rank = proc->rank;
    return world_step_of(host.job, proc->nspace, &member->step) &&
           (proc->rank == PMIX_RANK_WILDCARD ||
            proc->rank < (member->step == host.step ? host.layout->ranks : INT32_MAX));
}

/* Its count is 0 if some process is not the job's. The caller frees the members. */
static struct party gather(const pmix_proc_t procs[], size_t count)
{
    struct post_address *all = must_allocate(count, sizeof(*all));
    struct party party = {all, 1};

    all[0] = (struct post_address){host.step, PMIX_RANK_WILDCARD};
    for (size_t i = 0; i < count; i++) {
        if (!read_member(&procs[i], &all[i]))
            return (struct party){all, 0};
    }
    qsort(all, count, sizeof(*all), compare_members);
    for (size_t i = 1; i < count; i++) {
        const struct post_address *last = &all[party.count - 1];

        if (all[i].step != last->step ||
            (all[i].rank != last->rank && last->rank != PMIX_RANK_WILDCARD))
            all[party.count++] = all[i];
    }
    return party;
}

/* The part of it that is this step's. */
struct delegation {
    uint32_t count;
    uint32_t present; /* on this node */
    bool is_led_from_here;
};

static bool is_local(uint32_t rank)
{
    return &host.layout->nodes[host.layout->node_of[rank]] == host.node;
}

static struct delegation delegation_of(struct party party)
{
    struct delegation own = {};

    for (const struct post_address *it = party.members; it < party.members + party.count; it++) {
        if (it->step != host.step)
            continue;
        if (it->rank == PMIX_RANK_WILDCARD)
            return (struct delegation){host.layout->ranks, host.node->rank_count, is_local(0)};
        own.is_led_from_here |= own.count++ == 0 && is_local(it->rank);
        own.present += is_local(it->rank);
    }
    return own;
}

bool party_is_whole_step(const pmix_proc_t procs[], size_t count)
{
    struct party party = gather(procs, count);
    bool is_whole = party.count > 0 &&
                    party.members[0].step == party.members[party.count - 1].step &&
                    delegation_of(party).count == host.layout->ranks;

    free(party.members);
    return is_whole;
}

static void put_title(struct buffer *body, const char *purpose, struct party party)
{
    struct buffer *steps = buffer_create();
    struct buffer *name = buffer_create();

    buffer_put_string(name, purpose);
    for (const struct post_address *it = party.members; it < party.members + party.count; it++) {
        if (it == party.members || it->step != it[-1].step)
            buffer_put_u32(steps, it->step);
        buffer_put_u32(name, it->step);
        buffer_put_u32(name, it->rank);
    }
    buffer_put_bytes(body, steps->data, steps->length);
    buffer_put_bytes(body, name->data, name->length);
    buffer_release(steps);
    buffer_release(name);
}

pmix_status_t party_meet(const struct party_call *call, const struct request *request)
{
    struct party party = gather(call->procs, call->count);
    const struct delegation own = delegation_of(party);

    if (own.present == 0) {
        free(party.members);
        return PMIX_ERR_NOT_FOUND;
    }

    struct buffer *body = buffer_create();

    put_title(body, call->purpose, party);
    buffer_put_u32(body, own.count);
    buffer_put_u32(body, own.present);
    buffer_put_u32(body, call->timeout ? host_info_number(call->timeout) : host.firm_timeout_s);
    buffer_put(body, call->data.next, call->data.left);
    if (call->introduce && own.is_led_from_here) {
        buffer_put_u32(body, host.step);
        buffer_put_u32(body, host.layout->ranks);
        buffer_put_bytes(body, host.seats.next, host.seats.left);
    }
    host_ask(request, (struct post_address){party.members[0].step, POST_ROOT}, POST_MEET,
             host.node->ranks[0], body);
    free(party.members);
    return PMIX_SUCCESS;
}
