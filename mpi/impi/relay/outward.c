/*
 * To the hosts' sockets. A run of packets for one host goes straight from a rank's ring. What the
 * socket does not take is set aside, so that the ring moves on to other hosts; acknowledgements
 * pass it at the next boundary between packets.
 */
#include "mpi/impi/relay/relay.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    RUN_BYTES = 1 << 20
};

static void set_blocked(const struct relay *relay, struct host *host, bool is_blocked)
{
    if (host->is_blocked != is_blocked)
        relay_watch(relay, EPOLL_CTL_MOD, host->socket, is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN,
                    SOURCE_HOST, host->index);
    host->is_blocked = is_blocked;
}

/* A broken socket takes everything; reading it then tells what has happened. */
static size_t transmit(const struct relay *relay, struct host *host, const uint8_t *bytes,
                       size_t length)
{
    ssize_t sent = length > 0 ? send(host->socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;

    if (sent < 0 && errno != EAGAIN) {
        host->error = host->error ? host->error : errno;
        return length;
    }
    if (sent < (ssize_t)length)
        set_blocked(relay, host, true);
    return sent < 0 ? 0 : (size_t)sent;
}

static void drop_unsent(struct relay *relay, struct host *host)
{
    relay->unsent_bytes -= host->unsent->length;
    buffer_release(host->unsent);
    host->unsent = buffer_create();
    host->sent = host->boundary = 0;
}

static void set_aside(struct relay *relay, struct host *host, const void *bytes, size_t length)
{
    struct buffer *unsent = host->unsent;

    if (host->sent > unsent->length / 2) {
        memmove(unsent->data, unsent->data + host->sent, unsent->length - host->sent);
        unsent->length -= host->sent;
        relay->unsent_bytes -= host->sent;
        host->boundary -= host->sent;
        host->sent = 0;
    }
    buffer_put(unsent, bytes, length);
    relay->unsent_bytes += length;
}

static void mark_dirty(struct relay *relay, struct host *host)
{
    if (host->is_dirty)
        return;
    host->is_dirty = true;
    host->next_dirty = relay->dirty;
    relay->dirty = host;
}

static bool send_unsent(const struct relay *relay, struct host *host, size_t end)
{
    host->sent += transmit(relay, host, host->unsent->data + host->sent, end - host->sent);
    while (host->boundary < host->sent)
        host->boundary += packet_size(host->unsent->data + host->boundary);
    return host->sent == end;
}

void outward_flush(struct relay *relay, struct host *host)
{
    struct buffer *acks = host->acks;

    if (host->socket < 0 || (acks->length > 0 && !send_unsent(relay, host, host->boundary)))
        return;
    host->acks_sent +=
        transmit(relay, host, acks->data + host->acks_sent, acks->length - host->acks_sent);
    if (host->acks_sent < acks->length)
        return;
    acks->length = host->acks_sent = 0;
    if (!send_unsent(relay, host, host->unsent->length))
        return;
    if (host->unsent->length > 0)
        drop_unsent(relay, host);
    set_blocked(relay, host, false);
}

void outward_flush_dirty(struct relay *relay)
{
    for (; relay->dirty; relay->dirty = relay->dirty->next_dirty) {
        relay->dirty->is_dirty = false;
        if (!relay->dirty->is_blocked)
            outward_flush(relay, relay->dirty);
    }
}

void outward_acknowledge(struct relay *relay, struct host *host, const struct packet *ack)
{
    if (host->socket < 0)
        return;
    buffer_put(host->acks, ack, sizeof(*ack));
    mark_dirty(relay, host);
}

void outward_finish(struct relay *relay, struct host *host)
{
    if (host->socket < 0)
        return;
    set_aside(relay, host, &(struct packet){.type = htobe32(PACKET_FINI)}, PACKET_HEADER);
    mark_dirty(relay, host);
}

void outward_close(struct relay *relay, struct host *host)
{
    close(host->socket);
    host->socket = -1;
    relay->open_hosts--;
    drop_unsent(relay, host);
}

[[noreturn]] static void blame_ring(const struct rank *rank)
{
    relay_fail(
        DISPATCH_CAUSE, rank->local,
        "has overwritten the memory that it shares with its relay. Look for a stray pointer");
}

static uint32_t host_of(const struct relay *relay, struct rank *rank, const uint8_t *bytes)
{
    const struct atlas_proc *procs = atlas_procs(relay->atlas);
    struct identity destination;

    memcpy(&destination, bytes + offsetof(struct packet, destination), sizeof(destination));
    if (memcmp(&destination, &procs[rank->destination].identity, sizeof(destination)) != 0) {
        int found = atlas_find(relay->atlas, &destination);

        if (found < 0)
            blame_ring(rank);
        rank->destination = (uint32_t)found;
    }
    return procs[rank->destination].host;
}

static size_t size_of(const struct relay *relay, const struct rank *rank, const uint8_t *bytes,
                      size_t left)
{
    size_t size = left >= PACKET_HEADER ? packet_size(bytes) : SIZE_MAX;

    if (size > left || size > PACKET_HEADER + (size_t)relay->atlas->packet)
        blame_ring(rank);
    return size;
}

/* A rank's FINI is addressed to itself. */
static size_t take_local(struct relay *relay, struct rank *rank, const uint8_t *bytes, size_t size)
{
    struct packet packet;

    memcpy(&packet, bytes, sizeof(packet));
    if (PACKET_HEADER + (size_t)packet_payload(&packet) != size ||
        be32toh(packet.type) >= PACKET_TYPES)
        blame_ring(rank);
    if (be32toh(packet.type) != PACKET_FINI) {
        inward_deliver(relay, &relay->ranks[rank->destination - relay->self->first], &packet,
                       relay->self->first + rank->local, bytes + PACKET_HEADER);
    } else if (rank->state == RANK_JOINED) {
        rank->state = RANK_FINALIZED;
        relay->finished_ranks++;
    }
    return size;
}

/* The copy is checked again, as the rank could change the ring meanwhile. */
static void set_run_aside(struct relay *relay, const struct rank *rank, struct host *host,
                          const uint8_t *run, size_t length, size_t sent)
{
    size_t boundary = 0;

    while (boundary < sent)
        boundary += size_of(relay, rank, run + boundary, length - boundary);
    set_aside(relay, host, run + sent, length - sent);
    host->boundary += boundary - sent;

    const uint8_t *end = host->unsent->data + host->unsent->length;

    for (size_t left = length - boundary; left > 0;)
        left -= size_of(relay, rank, end - left, left);
}

/* Returns how much of the ring it has taken. */
static size_t take_run(struct relay *relay, struct rank *rank, const uint8_t *run, size_t left)
{
    size_t length = size_of(relay, rank, run, left);
    uint32_t index = host_of(relay, rank, run);
    struct host *host = &relay->hosts[index];
    bool is_full = relay->unsent_bytes >= relay->unsent_limit;

    if (index == relay->host)
        return take_local(relay, rank, run, length);
    if (host->socket < 0 || relay->has_finished)
        return length;
    if (is_full && host->is_blocked)
        return 0;
    while (length < MIN(left, RUN_BYTES) && !is_full) {
        size_t size = size_of(relay, rank, run + length, left - length);

        if (host_of(relay, rank, run + length) != index)
            break;
        length += size;
    }
    if (host->acks->length > 0 && !host->is_blocked)
        outward_flush(relay, host);

    size_t sent = host->is_blocked ? 0 : transmit(relay, host, run, length);

    if (sent < length)
        set_run_aside(relay, rank, host, run, length, sent);
    return length;
}

bool outward_drain(struct relay *relay, struct rank *rank)
{
    struct duct *duct = &rank->duct;
    uint64_t written = atomic_load_explicit(&duct->board->written, memory_order_acquire);
    uint64_t before = rank->taken;

    if (written - before > duct->shape.ring_size)
        blame_ring(rank);
    for (size_t length = 1; length > 0 && rank->taken < written; rank->taken += length) {
        length = take_run(relay, rank, duct->ring + rank->taken % duct->shape.ring_size,
                          written - rank->taken);
        atomic_store_explicit(&duct->board->taken, rank->taken + length, memory_order_release);
    }
    if (rank->taken != before && !rank->news)
        rank->news = DUCT_FOR_ROOM;
    return rank->taken != before;
}
