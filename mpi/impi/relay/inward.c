/*
 * From the hosts' sockets. Small packets are read many at a time and copied to their ranks; the
 * rest of a large one is read straight into a chunk, along with only the next header.
 */
#include "common/clock.h"
#include "mpi/impi/relay/relay.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    BATCH_BYTES = 64 * 1024,
    LARGE_BYTES = 4096,
    READS_PER_TURN = 16
};

[[noreturn]] static void refuse(const struct relay *relay, const struct host *host,
                                const char *what)
{
    relay_fail(DISPATCH_CAUSE, DISPATCH_NODE, "refuses a packet from %s: %s",
               atlas_label(relay->atlas, host->index).text, what);
}

/* Returns its addressee, or nullptr for FINI, and sets the host's source. */
static struct rank *vet(const struct relay *relay, struct host *host, const struct packet *packet)
{
    const struct atlas *atlas = relay->atlas;
    const struct atlas_proc *procs = atlas_procs(atlas);
    uint32_t type = be32toh(packet->type);

    if (type >= PACKET_TYPES)
        refuse(relay, host, "its type is unknown");
    if (host->has_finished && type != PACKET_PROTOACK)
        refuse(relay, host, "it follows FINI");
    if (type == PACKET_FINI)
        return nullptr;
    if (packet_payload(packet) > MIN(atlas->packet, be64toh(packet->message_length)))
        refuse(relay, host, "it is longer than was agreed, or than its message");
    if (memcmp(&packet->source, &procs[host->source].identity, sizeof(struct identity)) != 0)
        host->source = (uint32_t)atlas_find(atlas, &packet->source);
    if (host->source >= atlas->proc_count || procs[host->source].host != host->index)
        refuse(relay, host, "its sender is not a process of that host");
    if (memcmp(&packet->destination, &procs[host->destination].identity, sizeof(struct identity)) !=
        0)
        host->destination = (uint32_t)atlas_find(atlas, &packet->destination);
    if (host->destination - relay->self->first >= relay->self->count)
        refuse(relay, host, "it is not for a process of this host");
    return &relay->ranks[host->destination - relay->self->first];
}

/* payload is nullptr if it is in the chunk already. */
static void deliver(struct relay *relay, struct rank *rank, struct packet *packet, uint32_t source,
                    const uint8_t *payload, uint32_t chunk)
{
    if (rank->state == RANK_LEFT)
        ranks_blame_absence(rank);
    rank->has_had_data = true;
    packet->sender = source;
    if (payload)
        inbox_put(relay, rank, packet, payload);
    else
        inbox_put_chunk(relay, rank, packet, chunk);
    flow_arrived(relay, rank, source, packet_payload(packet));
}

void inward_deliver(struct relay *relay, struct rank *rank, struct packet *packet, uint32_t source,
                    const uint8_t *payload)
{
    deliver(relay, rank, packet, source, payload, 0);
}

static void take_fini(struct relay *relay, struct host *host)
{
    const struct packet fini = {htobe32(PACKET_FINI), .sender = host->index};

    host->has_finished = true;
    for (uint32_t local = 0; local < relay->self->count; local++)
        inbox_put(relay, &relay->ranks[local], &fini, nullptr);
}

/* Returns how many of the bytes it has used. */
static size_t parse(struct relay *relay, struct host *host, const uint8_t *bytes, size_t length)
{
    size_t used = 0;

    while (length - used >= PACKET_HEADER) {
        struct packet *packet = memcpy(&host->packet, bytes + used, sizeof(*packet));
        struct rank *rank = vet(relay, host, packet);
        const uint8_t *payload = bytes + used + PACKET_HEADER;
        size_t here = length - used - PACKET_HEADER;

        if (here < packet_payload(packet)) {
            if (packet_payload(packet) < LARGE_BYTES)
                break;
            host->addressee = rank;
            host->chunk = inbox_take_chunk(relay, rank);
            host->arrived = here;
            memcpy(duct_chunk(&rank->duct, host->chunk) + PACKET_HEADER, payload, here);
            return length;
        }
        if (!rank)
            take_fini(relay, host);
        else if (be32toh(packet->type) == PACKET_PROTOACK)
            flow_acknowledged(relay, rank, host->source);
        else
            inward_deliver(relay, rank, packet, host->source, payload);
        used += PACKET_HEADER + packet_payload(packet);
    }
    return used;
}

static void take_end(struct relay *relay, struct host *host, int error)
{
    const struct atlas_label label = atlas_label(relay->atlas, host->index);

    if (host->has_finished)
        outward_close(relay, host);
    else if (error != 0 && error != ECONNRESET && error != EPIPE)
        relay_fail(DISPATCH_SYMPTOM, DISPATCH_NODE,
                   "has lost %s: %s. Ask your admin to check the network", label.text,
                   strerror(error));
    else
        relay_fail(DISPATCH_SYMPTOM, DISPATCH_NODE,
                   "has lost %s: it closed its connection %s. See that job's output", label.text,
                   host->addressee || host->stash->length > 0 ? "in the middle of a packet"
                                                              : "before it finished");
}

/* Returns whether the socket may have more. */
static bool read_once(struct relay *relay, struct host *host)
{
    static uint8_t batch[LARGE_BYTES + PACKET_HEADER + BATCH_BYTES];
    struct rank *rank = host->addressee;
    size_t missing = rank ? packet_payload(&host->packet) - host->arrived : 0;
    size_t held = host->stash->length;
    struct iovec parts[] = {
        {rank ? duct_chunk(&rank->duct, host->chunk) + PACKET_HEADER + host->arrived : nullptr,
         missing},
        {batch + held, rank                  ? PACKET_HEADER
                       : host->expects_large ? LARGE_BYTES
                                             : BATCH_BYTES}};
    ssize_t got =
        recvmsg(host->socket, &(struct msghdr){.msg_iov = parts + !rank, .msg_iovlen = 1U + !!rank},
                MSG_DONTWAIT);

    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            take_end(relay, host, got == 0 ? host->error : errno);
        return false;
    }
    host->heard_us = 0;
    host->arrived += MIN((size_t)got, missing);
    if ((size_t)got < missing)
        return false;
    host->addressee = nullptr;
    if (rank)
        deliver(relay, rank, &host->packet, host->source, nullptr, host->chunk);
    memcpy(batch, host->stash->data, held);

    size_t length = held + (size_t)got - missing;
    size_t used = parse(relay, host, batch, length);

    host->expects_large = rank || host->addressee;
    host->stash->length = 0;
    buffer_put(host->stash, batch + used, length - used);
    return host->socket >= 0 && (size_t)got == missing + parts[1].iov_len;
}

void inward_read(struct relay *relay, struct host *host)
{
    for (int reads = 0; reads < READS_PER_TURN && host->socket >= 0 && read_once(relay, host);
         reads++)
        ranks_wake(relay);
}

bool inward_check_stalls(const struct relay *relay)
{
    uint64_t now_us = clock_now_us();
    bool is_any_partial = false;

    for (struct host *host = relay->hosts; host < relay->hosts + relay->atlas->host_count; host++) {
        if (host->socket < 0 || (!host->addressee && host->stash->length == 0))
            continue;
        is_any_partial = true;
        host->heard_us = host->heard_us ? host->heard_us : now_us;
        if (now_us - host->heard_us > relay->silence_s * 1000000ULL)
            refuse(relay, host,
                   "it is cut off, and the rest has not come. Ask your admin to check the network");
    }
    return is_any_partial;
}
