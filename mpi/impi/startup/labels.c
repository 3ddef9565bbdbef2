/*
 * A client of ours lists further versions, which others ignore: VERSION_OURS, then its secret as
 * the minor numbers of the next four. So only those who have passed the server know the secrets.
 */
#include "mpi/impi/startup/labels.h"

#include "common/must.h"
#include "mpi/impi/duct.h"

#include <sys/param.h>

enum {
    VERSION_OURS = 0x52494700,
    VERSION_OURS_MINOR = 1,
    SECRET_WORDS = ATLAS_SECRET / 4,
    TAG_LIMIT_MIN = 32767,
    PACKET_USUAL = 64 * 1024,
    WEIGHTED_WINDOW_MIN = 32,
    WEIGHTED_WINDOW_MAX = 2048,
    PLAIN_WINDOW_MIN = 2,
    PLAIN_WINDOW_MAX = 64
};

const uint32_t label_codes[LABELS] = {0x1000, 0x1100, 0x1200, 0x1300, 0x1400, 0x1500, 0x1600,
                                      0x2000, 0x2100, 0x2200, 0x2300, 0x2400, 0x3000, 0x3100};

static uint32_t most_ranks(const struct labels *labels)
{
    uint32_t most = 1;

    for (uint32_t i = 0; i < labels->host_count; i++)
        most = MAX(most, labels->hosts[i].count);
    return most;
}

static uint32_t choose_packet(const struct labels *labels)
{
    uint32_t wanted = labels->terms->packet ? labels->terms->packet : PACKET_USUAL;

    return MIN(wanted, duct_packet_max(labels->terms->memory, most_ranks(labels)));
}

/* Such that a full window from every process to every rank of a node fits its part of the bound. */
static uint32_t choose_hiwater(const struct labels *labels)
{
    const struct atlas *atlas = labels->atlas;
    uint64_t bytes =
        labels->terms->memory / DUCT_WINDOWS_PART / most_ranks(labels) / atlas->proc_count;
    uint64_t fitting =
        atlas->is_all_ours
            ? MIN(MAX(bytes / PACKET_WEIGHT_BYTES, WEIGHTED_WINDOW_MIN), WEIGHTED_WINDOW_MAX)
            : MIN(MAX(bytes / atlas->packet, PLAIN_WINDOW_MIN), PLAIN_WINDOW_MAX);

    return labels->terms->hiwater ? labels->terms->hiwater
                                  : MAX((uint32_t)fitting, labels->terms->ackmark);
}

static uint32_t choose_ackmark(const struct labels *labels)
{
    return labels->terms->ackmark ? labels->terms->ackmark : MAX(choose_hiwater(labels) / 4, 1);
}

static void offer_versions(const struct labels *labels, struct buffer *out)
{
    static const uint32_t first[] = {0, 0, VERSION_OURS, VERSION_OURS_MINOR};

    for (size_t i = 0; i < sizeof(first) / sizeof(*first); i++)
        buffer_put_u32(out, first[i]);
    for (uint32_t i = 0; i < SECRET_WORDS; i++) {
        buffer_put_u32(out, VERSION_OURS + 1 + i);
        buffer_put(out, labels->secret + 4 * (size_t)i, 4);
    }
}

static void offer_host(const struct labels *labels, enum label label,
                       const struct labels_host *host, struct buffer *out)
{
    if (label == LABEL_HOST_ADDRESS)
        buffer_put(out, &host->address, sizeof(host->address));
    else if (label == LABEL_HOST_PORT || label == LABEL_HOST_PROCS)
        buffer_put_u32(out, label == LABEL_HOST_PORT ? host->port : host->count);
    for (uint32_t i = 0; i < host->count && label >= LABEL_PROC_ADDRESS; i++) {
        if (label == LABEL_PROC_ADDRESS) {
            buffer_put(out, &host->address, sizeof(host->address));
        } else {
            buffer_put_u32(out, 0);
            buffer_put_u32(out, ATLAS_PID_OURS | labels->terms->client << ATLAS_PID_CLIENT_SHIFT |
                                    host->ranks[i]);
        }
    }
}

void labels_offer(const struct labels *labels, enum label label, struct buffer *out)
{
    uint32_t value = 0;

    switch (label) {
    case LABEL_VERSION:
        offer_versions(labels, out);
        break;
    case LABEL_HOSTS:
        buffer_put_u32(out, labels->host_count);
        break;
    case LABEL_PROCS:
        for (uint32_t i = 0; i < labels->host_count; i++)
            value += labels->hosts[i].count;
        buffer_put_u32(out, value);
        break;
    case LABEL_PACKET:
    case LABEL_TAG_LIMIT:
        buffer_put_u32(out, label == LABEL_PACKET ? choose_packet(labels) : INT32_MAX);
        break;
    case LABEL_CROSSOVER:
    case LABEL_LINEAR_MAX:
        buffer_put_u32(out, UINT32_MAX); /* the default, which all must have */
        break;
    case LABEL_ACKMARK:
    case LABEL_HIWATER:
        value = label == LABEL_ACKMARK ? choose_ackmark(labels) : choose_hiwater(labels);
        for (uint32_t i = 0; i < labels->host_count; i++)
            buffer_put_u32(out, value);
        break;
    default:
        for (uint32_t i = 0; i < labels->host_count; i++)
            offer_host(labels, label, &labels->hosts[i], out);
    }
}

/* Each client's list begins with 0.0. */
static void take_versions(struct labels *labels, struct reader *answer)
{
    struct atlas *atlas = labels->atlas = must_allocate(1, sizeof(*atlas));
    struct atlas_client *client = nullptr;

    *atlas = (struct atlas){labels->terms->client, .is_all_ours = true,
                            .memory_kb = (uint32_t)(labels->terms->memory >> 10)};
    while (answer->left > 0 && !answer->overrun) {
        uint32_t major = reader_u32(answer);
        uint32_t minor = reader_u32(answer);
        uint32_t word = major - VERSION_OURS - 1;

        if (major == 0 && minor == 0 && atlas->client_count < labels->client_count)
            client = &atlas->clients[atlas->client_count++];
        else if (client && major == VERSION_OURS)
            client->is_ours = minor == VERSION_OURS_MINOR;
        else if (client && word < SECRET_WORDS)
            memcpy(client->secret + 4 * (size_t)word, &(uint32_t){htobe32(minor)}, 4);
    }
    for (uint32_t i = 0; i < atlas->client_count; i++)
        atlas->is_all_ours &= atlas->clients[i].is_ours;
    answer->overrun |= atlas->client_count != labels->client_count;
}

static int take_counts(struct labels *labels, enum label label, struct reader *answer,
                       struct error *err)
{
    uint32_t *counts = label == LABEL_HOSTS ? labels->hosts_of : labels->procs_of;
    uint32_t limit = label == LABEL_HOSTS ? ATLAS_HOSTS_MAX : ATLAS_PROCS_MAX;
    uint32_t total = 0;

    for (uint32_t client = 0; client < labels->client_count && !answer->overrun; client++) {
        counts[client] = reader_u32(answer);
        if (counts[client] == 0 || counts[client] > limit - total)
            return error_set(err, "client %u has %u %s, where a world may have from 1 to %u in all",
                             client, counts[client], label == LABEL_HOSTS ? "hosts" : "processes",
                             limit);
        total += counts[client];
    }
    if (label == LABEL_HOSTS) {
        labels->atlas->host_count = total;
        return 0;
    }

    struct atlas *atlas = must_allocate(1, atlas_size(labels->atlas->host_count, total));
    struct atlas_host *host = atlas->hosts;

    *atlas = *labels->atlas;
    atlas->proc_count = total;
    for (uint32_t client = 0; client < labels->client_count; client++) {
        for (uint32_t i = 0; i < labels->hosts_of[client]; i++)
            host++->client = client;
    }
    free(labels->atlas);
    labels->atlas = atlas;
    return 0;
}

/* The least of a number that each client gives, or each host. */
static int take_least(const struct labels *labels, enum label label, struct reader *answer,
                      uint32_t *least, struct error *err)
{
    const struct atlas *atlas = labels->atlas;
    bool is_by_host = label >= LABEL_HOST_ADDRESS;

    *least = INT32_MAX;
    for (uint32_t i = 0; i < (is_by_host ? atlas->host_count : atlas->client_count); i++) {
        uint32_t value = reader_u32(answer);

        if (!answer->overrun &&
            (value > INT32_MAX || value < (label == LABEL_TAG_LIMIT ? TAG_LIMIT_MIN : 1)))
            return error_set(err, "client %u gives %d under label 0x%x, which IMPI does not allow",
                             is_by_host ? atlas->hosts[i].client : i, (int32_t)value,
                             label_codes[label]);
        *least = MIN(*least, value);
    }
    return 0;
}

static void take_into(void *field, size_t length, struct reader *answer)
{
    const uint8_t *bytes = reader_take(answer, length);

    if (bytes)
        memcpy(field, bytes, length);
}

static int take_hosts(struct labels *labels, enum label label, struct reader *answer,
                      struct error *err)
{
    uint64_t sums[IMPI_CLIENTS_MAX] = {};

    for (uint32_t i = 0; i < labels->atlas->host_count; i++) {
        struct atlas_host *host = &labels->atlas->hosts[i];

        if (label == LABEL_HOST_ADDRESS)
            take_into(&host->address, sizeof(host->address), answer);
        else if (label == LABEL_HOST_PORT)
            host->port = reader_u32(answer);
        else
            sums[host->client] += host->count = reader_u32(answer);
    }
    for (uint32_t client = 0; client < labels->client_count && label == LABEL_HOST_PROCS;
         client++) {
        if (sums[client] != labels->procs_of[client])
            return error_set(err, "the processes of client %u's hosts do not add up to its own",
                             client);
    }
    return 0;
}

static int take(struct labels *labels, enum label label, struct reader *answer, struct error *err)
{
    struct atlas *atlas = labels->atlas;

    switch (label) {
    case LABEL_VERSION:
        take_versions(labels, answer);
        return 0;
    case LABEL_HOSTS:
    case LABEL_PROCS:
        return take_counts(labels, label, answer, err);
    case LABEL_PACKET:
        return take_least(labels, label, answer, &atlas->packet, err);
    case LABEL_TAG_LIMIT:
        return take_least(labels, label, answer, &atlas->tag_limit, err);
    case LABEL_ACKMARK:
        return take_least(labels, label, answer, &atlas->ackmark, err);
    case LABEL_HIWATER:
        return take_least(labels, label, answer, &atlas->hiwater, err);
    case LABEL_CROSSOVER:
    case LABEL_LINEAR_MAX:
        reader_take(answer, answer->left);
        return 0;
    case LABEL_PROC_ADDRESS:
    case LABEL_PROC_PID:
        for (uint32_t rank = 0; rank < atlas->proc_count; rank++)
            take_into(atlas_procs(atlas)[rank].identity.bytes + (label == LABEL_PROC_PID ? 16 : 0),
                      label == LABEL_PROC_PID ? 8 : 16, answer);
        return 0;
    default:
        return take_hosts(labels, label, answer, err);
    }
}

int labels_take(struct labels *labels, enum label label, struct reader *answer, struct error *err)
{
    if (take(labels, label, answer, err) < 0)
        return -1;
    if (!reader_finished(answer))
        return error_set(err, "what the clients say under label 0x%x has the wrong length",
                         label_codes[label]);
    if (label == LABEL_HIWATER && labels->atlas->ackmark > labels->atlas->hiwater)
        return error_set(err, "a client's ackmark is above its hiwater");
    return label == LABELS - 1 ? atlas_complete(labels->atlas, err) : 0;
}
