#include "fabric/sweep/peers.h"

#include "common/must.h"

enum {
    RATES_MAX = 12, /* in one group; any others are too rare to win */
    QUORUM = 3
};

enum kinship {
    KIN_HOST_LINKS,
    KIN_SWITCH_LINKS,
    KIN_ALL_LINKS,
    KIN_MODEL
};

struct group {
    uint64_t key[2]; /* a switch's GUID or a model, and the kinship */
    unsigned members;
    struct rate rates[RATES_MAX];
    unsigned votes[RATES_MAX];
    UT_hash_handle hh;
};

struct peers {
    struct group *groups;
};

static struct group *group_of(struct peers *peers, uint64_t owner, enum kinship kinship)
{
    const uint64_t key[2] = {owner, kinship};
    struct group *group = nullptr;

    HASH_FIND(hh, peers->groups, key, sizeof(key), group); /* NOLINT(clang-analyzer-core.*) */
    if (!group) {
        group = must_allocate(1, sizeof(*group));
        memcpy(group->key, key, sizeof(key));
        HASH_ADD(hh, peers->groups, key, sizeof(key), group);
    }
    return group;
}

static void vote(struct group *group, struct rate rate)
{
    group->members++;
    for (size_t i = 0; i < RATES_MAX; i++) {
        if (group->votes[i] == 0 || rate_equals(group->rates[i], rate)) {
            group->rates[i] = rate;
            group->votes[i]++;
            return;
        }
    }
}

static struct rate winner(const struct group *group)
{
    size_t best = 0;

    for (size_t i = 1; i < RATES_MAX; i++) {
        if (group->votes[i] > group->votes[best] ||
            (group->votes[i] == group->votes[best] &&
             group->rates[i].mbps > group->rates[best].mbps))
            best = i;
    }
    return group->rates[best];
}

static enum kinship kinship_of(const struct link *link)
{
    return link->ends[0]->device->kind == DEVICE_SWITCH ? KIN_SWITCH_LINKS : KIN_HOST_LINKS;
}

/* A link that is down now still votes, with the rate that it had. */
struct peers *peers_create(const struct fabric *fabric)
{
    struct peers *peers = must_allocate(1, sizeof(*peers));

    FOR_EACH_LINK (link, fabric) {
        FOR_EACH_END (end, link) {
            const struct device *device = end->device;

            if (link->rate.mbps && device->kind == DEVICE_SWITCH && link->ends[1]) {
                vote(group_of(peers, device->guid, kinship_of(link)), link->rate);
                vote(group_of(peers, device->guid, KIN_ALL_LINKS), link->rate);
            } else if (link->rate.mbps && device->model) {
                vote(group_of(peers, device->model, KIN_MODEL), link->rate);
            }
        }
    }
    return peers;
}

void peers_destroy(struct peers *peers)
{
    struct group *group = peers->groups;

    HASH_CLEAR(hh, peers->groups);
    for (struct group *next = nullptr; group; group = next) {
        next = group->hh.next;
        free(group);
    }
    free(peers);
}

struct rate peers_rate(struct peers *peers, const struct link *link)
{
    struct rate expected = {};

    FOR_EACH_END (end, link) {
        const struct device *device = end->device;

        if (device->model)
            return winner(group_of(peers, device->model, KIN_MODEL));
        if (device->kind != DEVICE_SWITCH)
            continue;

        const struct group *group = group_of(peers, device->guid, kinship_of(link));

        if (group->members < QUORUM)
            group = group_of(peers, device->guid, KIN_ALL_LINKS);
        if (group->members > 1 && (!expected.mbps || winner(group).mbps < expected.mbps))
            expected = winner(group);
    }
    return expected;
}
