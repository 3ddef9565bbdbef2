#include "fabric/slurm/publish.h"

#include "common/buffer.h"
#include "common/must.h"
#include "common/text.h"

#include <sys/param.h>

enum {
    NAMES_PER_UPDATE = 4096
};

struct entry {
    const node_info_t *node;
    struct buffer *links; /* pointers; nullptr if it has none */
    enum verdict verdict;
    char *features[2]; /* available and active, where they are to change */
};

struct edition {
    const struct config *config;
    char tag[sizeof(((struct note *)nullptr)->tag)];
    char feature[64];
    struct entry *entries;
    size_t count;
    struct publication *done;
};

static void gather(struct edition *edition, const struct fabric *fabric, const struct board *board)
{
    FOR_EACH_LINK (link, fabric) {
        FOR_EACH_END (end, link) {
            const node_info_t *node =
                end->device->node[0] ? board_find(board, end->device->node) : nullptr;

            if (!node)
                continue;

            struct entry *entry = &edition->entries[node - board->nodes->node_array];

            edition->done->nodes += !entry->links;
            entry->links = entry->links ? entry->links : buffer_create();
            buffer_put(entry->links, &link, sizeof(struct link *));
            entry->verdict = MAX(entry->verdict, link->verdict);
        }
    }
}

static struct note note_of(const struct edition *edition, const struct entry *entry)
{
    return note_of_links(edition->tag, (const struct link **)entry->links->data,
                         entry->links->length / sizeof(struct link *));
}

static int compare_features(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;

    for (size_t i = 0; i < 2; i++) {
        const char *one = left->features[i];
        const char *other = right->features[i];
        int order = one && other ? strcmp(one, other) : !one - !other;

        if (order != 0)
            return order;
    }
    return 0;
}

static char *copy(const char *text)
{
    return must_have(strdup(text ? text : ""));
}

/* Were the feature available but not active, Slurm would take the node for one to reboot. */
static void plan_features(const struct edition *edition, struct entry *entry)
{
    const char *const now[] = {entry->node->features, entry->node->features_act};
    bool is_ok = entry->links && entry->verdict == VERDICT_OK;

    for (size_t i = 0; i < 2; i++)
        entry->features[i] = note_set_feature(now[i], edition->feature, is_ok);
    for (size_t i = 0; i < 2; i++) {
        if (!entry->features[i] && entry->features[!i])
            entry->features[i] = copy(now[i]);
    }
}

/* Nodes that are alike go together, or slurmctld would split its records for each. */
static int send_features(struct edition *edition, struct error *err)
{
    const struct entry *end = edition->entries + edition->count;
    int result = 0;

    for (size_t i = 0; i < edition->count; i++)
        plan_features(edition, &edition->entries[i]);
    qsort(edition->entries, edition->count, sizeof(*edition->entries), compare_features);
    for (const struct entry *it = edition->entries; it < end && it->features[0] && result == 0;) {
        const struct entry *first = it;
        struct buffer *names = buffer_create();
        update_node_msg_t update;

        for (; it < end && it - first < NAMES_PER_UPDATE && compare_features(first, it) == 0;
             it++) {
            buffer_put(names, it->node->name, strlen(it->node->name));
            buffer_put(names, ",", 1);
        }
        names->data[names->length - 1] = '\0';
        slurm_init_update_node_msg(&update);
        update.node_names = (char *)names->data;
        update.features = first->features[0];
        update.features_act = first->features[1];
        edition->done->updates++;
        result = board_update(&update, err);
        buffer_release(names);
    }
    return result;
}

static int send_comment(const struct edition *edition, const struct entry *entry, struct error *err)
{
    struct note note;

    if (entry->links)
        note = note_of(edition, entry);

    char *comment = entry->links ? note_put(entry->node->comment, &note)
                                 : note_remove(entry->node->comment, edition->tag);

    if (!comment)
        return 0;
    free(comment);
    edition->done->updates++;
    return board_post(entry->node->name, edition->tag, entry->links ? &note : nullptr, err);
}

/* Not if someone has added so much as a word to the reason. */
static bool is_our_reason(const struct edition *edition, const node_info_t *node)
{
    char *rest = note_remove(node->reason, edition->tag);
    bool is_ours = rest && !rest[0];

    free(rest);
    return is_ours;
}

static bool is_our_drain(const struct edition *edition, const node_info_t *node)
{
    return node->node_state & NODE_STATE_DRAIN && is_our_reason(edition, node);
}

static bool needs_drain(const struct edition *edition, const struct entry *entry,
                        const node_info_t *node)
{
    return entry->verdict >= edition->config->drain && !(node->node_state & NODE_STATE_DRAIN) &&
           (!node->reason || !node->reason[0] || is_our_reason(edition, node));
}

static bool needs_resume(const struct edition *edition, const struct entry *entry,
                         const node_info_t *node)
{
    return is_our_drain(edition, node) &&
           (edition->config->drain == VERDICTS ||
            (entry->verdict < edition->config->drain && entry->verdict != VERDICT_UNKNOWN));
}

static int send_state(const struct edition *edition, const struct entry *entry, struct error *err)
{
    struct board fresh;
    update_node_msg_t update;
    int result = board_load(&fresh, entry->node->name, err);
    const node_info_t *node = result == 0 ? board_find(&fresh, entry->node->name) : nullptr;

    slurm_init_update_node_msg(&update);
    update.node_names = entry->node->name;
    if (node && needs_drain(edition, entry, node))
        update.node_state = NODE_STATE_DRAIN;
    else if (node && needs_resume(edition, entry, node))
        update.node_state = NODE_STATE_UNDRAIN;
    /* Without accounting, Slurm 24.11 shows an undrained node's reason until its next job. */
    if (update.node_state != NO_VAL && entry->links) {
        const struct note note = note_of(edition, entry);

        update.reason = note_put("", &note);
    }
    if (update.node_state != NO_VAL) {
        edition->done->updates++;
        result = board_update(&update, err);
    }
    free(update.reason);
    board_clear(&fresh);
    return result;
}

/* held is how many other nodes we have drained, and total how many nodes the limit is a share of.
 */
static int send_states(const struct edition *edition, uint32_t held, uint32_t total,
                       struct error *err)
{
    const struct entry *end = edition->entries + edition->count;
    uint32_t wanted = 0;

    for (const struct entry *it = edition->entries; it < end; it++) {
        wanted += needs_drain(edition, it, it->node);
        held += is_our_drain(edition, it->node) && !needs_resume(edition, it, it->node);
    }
    if (held + wanted > MAX(1, total * edition->config->drain_limit_percent / 100))
        edition->done->spared = wanted;
    for (const struct entry *it = edition->entries; it < end; it++) {
        if (((needs_drain(edition, it, it->node) && !edition->done->spared) ||
             needs_resume(edition, it, it->node)) &&
            send_state(edition, it, err) < 0)
            return -1;
    }
    return 0;
}

static bool has_switch(const struct fabric *fabric)
{
    FOR_EACH_DEVICE (device, fabric) {
        if (device->kind == DEVICE_SWITCH)
            return true;
    }
    return false;
}

int publish(const struct fabric *fabric, const struct config *config, const struct board *board,
            struct publication *done, struct error *err)
{
    uint32_t total = board->nodes->record_count;
    struct edition edition = {config, .entries = must_allocate(total, sizeof(struct entry)),
                              .done = done};
    /* One host's view says nothing of the others. */
    bool is_whole = !fabric || has_switch(fabric);
    uint32_t held = 0;

    *done = (struct publication){};
    TEXT_APPEND(edition.tag, NOTE_TAG "%s%s", config->rail[0] ? "-" : "", config->rail);
    TEXT_APPEND(edition.feature, NOTE_TAG "%s%s_ok", config->rail[0] ? "_" : "", config->rail);
    if (fabric)
        gather(&edition, fabric, board);
    for (uint32_t i = 0; i < total; i++) {
        struct entry entry = edition.entries[i];

        entry.node = &board->nodes->node_array[i];
        if (entry.node->name && (is_whole || entry.links))
            edition.entries[edition.count++] = entry;
        else
            held += entry.node->name && is_our_drain(&edition, entry.node);
    }

    int result = send_features(&edition, err);

    if (result == 0)
        result = send_states(&edition, held, is_whole ? done->nodes : total, err);
    for (struct entry *it = edition.entries; it < edition.entries + edition.count; it++) {
        if (result == 0)
            result = send_comment(&edition, it, err);
        buffer_release(it->links);
        free(it->features[0]);
        free(it->features[1]);
    }
    free(edition.entries);
    return result;
}
