/*
 * The sending half of flow control. Each peer has its own queue and window, and a packet enters the
 * ring only when its window is open, so a blocked pair holds up no other. A queue only points to
 * the user's bytes.
 */
#include "mpi/impi/client/world.h"

#include <sys/param.h>
#include <utlist.h>

static bool has_room(size_t size)
{
    if (world.written + size - world.taken > world.duct.shape.ring_size)
        world.taken = atomic_load_explicit(&world.duct.board->taken, memory_order_acquire);
    return world.written + size - world.taken <= world.duct.shape.ring_size;
}

static bool is_open(int peer)
{
    uint32_t acked = atomic_load_explicit(&world.duct.board->acked[peer], memory_order_relaxed);

    return (int32_t)(world.peers[peer].sent - acked) < (int32_t)world.atlas->hiwater;
}

static void write_packet(const struct impi_request *request, enum packet_type type, size_t length)
{
    const struct atlas_proc *procs = atlas_procs(world.atlas);
    uint8_t *place = world.duct.ring + world.written % world.duct.shape.ring_size;
    const struct packet packet = {htobe32(type),
                                  htobe32((uint32_t)length),
                                  procs[world.rank].identity,
                                  procs[request->peer].identity,
                                  htobe64(request->send_id),
                                  htobe64(request->receive_id),
                                  htobe64(request->size),
                                  htobe32((uint32_t)world.rank),
                                  htobe32((uint32_t)request->tag),
                                  .context = htobe64((uint64_t)request->context)};

    memcpy(place, &packet, sizeof(packet));
    if (length > 0)
        memcpy(place + PACKET_HEADER, request->bytes + request->moved, length);
    world.peers[request->peer].sent += packet_weight((uint32_t)length, world.atlas->is_all_ours);
    world.own_in_flight += request->peer == world.rank;
    world.written += PACKET_HEADER + length;
    atomic_store(&world.duct.board->written, world.written);
    session_nudge();
}

bool send_at_once(const void *bytes, size_t length, int destination, int tag, int context)
{
    const struct peer *peer = &world.peers[destination];

    if (length > world.atlas->packet || peer->queue || peer->has_finished ||
        !is_open(destination) || !has_room(PACKET_HEADER + length))
        return false;
    write_packet(&(struct impi_request){.bytes = (uint8_t *)bytes,
                                        .size = length,
                                        .peer = destination,
                                        .tag = tag,
                                        .context = context},
                 PACKET_DATA, length);
    return true;
}

bool send_fini(void)
{
    if (!has_room(PACKET_HEADER))
        return false;
    write_packet(&(struct impi_request){.peer = world.rank}, PACKET_FINI, 0);
    return true;
}

/* Returns whether it wrote a packet. */
static bool serve(struct peer *peer)
{
    struct impi_request *request = peer->queue ? peer->queue : peer->streams;

    if (!request)
        return false;

    size_t length = MIN(request->size - request->moved, world.atlas->packet);

    if (!is_open(request->peer) || !has_room(PACKET_HEADER + length))
        return false;
    write_packet(request, request == peer->queue ? request->type : PACKET_DATA, length);
    request->moved += length;
    if (request == peer->queue) {
        DL_DELETE(peer->queue, request);
        if (request->stage == STAGE_SIGNAL)
            pool_give(request);
        else
            request->stage = request->type == PACKET_DATA ? STAGE_DONE : STAGE_OFFERED;
    } else if (request->moved == request->size) {
        DL_DELETE(peer->streams, request);
        request->stage = STAGE_DONE;
    }
    return true;
}

/* A packet for each peer in turn. */
bool send_pump(void)
{
    bool has_written = false;

    for (struct peer *peer = world.busy, *next = nullptr; peer; peer = next) {
        next = peer->next;
        has_written |= serve(peer);
        peer->is_busy = peer->queue || peer->streams;
        if (!peer->is_busy)
            DL_DELETE(world.busy, peer);
    }
    /* When the ring is what holds them up, the first must not always win. */
    if (has_written && world.busy && world.busy->next) {
        struct peer *first = world.busy;

        DL_DELETE(world.busy, first);
        DL_APPEND(world.busy, first);
    }
    return has_written;
}

static void enqueue(struct impi_request **list, struct impi_request *request)
{
    struct peer *peer = &world.peers[request->peer];

    DL_APPEND(*list, request);
    while (serve(peer))
        continue;
    if (!peer->is_busy && (peer->queue || peer->streams)) {
        peer->is_busy = true;
        DL_APPEND(world.busy, peer);
    }
}

static void give_up(struct impi_request *request)
{
    request->stage = STAGE_DONE;
    request->result = IMPI_ERROR_FINISHED;
}

void send_start(struct impi_request *request)
{
    request->is_send = true;
    request->stage = STAGE_QUEUED;
    request->send_id = ++world.serial << 32 | request->index;
    if (request->size > world.atlas->packet)
        request->type = PACKET_DATASYNC;
    if (world.peers[request->peer].has_finished)
        give_up(request);
    else
        enqueue(&world.peers[request->peer].queue, request);
}

int send_signal(int peer, enum packet_type type, uint64_t send_id, uint64_t receive_id)
{
    if (world.peers[peer].has_finished)
        return 0;

    struct impi_request *signal = pool_take();

    if (!signal)
        return session_break(IMPI_ERROR_MEMORY, "is out of memory for its answers to other ranks");
    signal->stage = STAGE_SIGNAL;
    signal->type = type;
    signal->peer = peer;
    signal->send_id = send_id;
    signal->receive_id = receive_id;
    enqueue(&world.peers[peer].queue, signal);
    return 0;
}

int send_cancel(struct impi_request *request)
{
    bool may_be_unmatched = request->stage == STAGE_OFFERED ||
                            (request->stage == STAGE_DONE && request->type == PACKET_DATA);

    if (request->stage == STAGE_QUEUED) {
        DL_DELETE(world.peers[request->peer].queue, request);
        request->stage = STAGE_DONE;
        request->status.cancelled = true;
    }
    if (!may_be_unmatched || request->is_cancelling || request->status.cancelled ||
        world.peers[request->peer].has_finished)
        return 0;
    request->is_cancelling = true;
    return send_signal(request->peer, PACKET_CANCEL, request->send_id, 0);
}

int send_take_answer(const struct packet *packet)
{
    uint64_t id = be64toh(packet->send_id);
    struct impi_request *request = pool_find((uint32_t)id);
    enum packet_type type = be32toh(packet->type);

    if (!request || request->stage == STAGE_FREE || !request->is_send || request->send_id != id ||
        request->peer != (int)packet->sender)
        return -1;
    if (type != PACKET_SYNCACK) {
        if (!request->is_cancelling ||
            (type == PACKET_CANCELYES && request->stage == STAGE_SENDING))
            return -1;
        request->is_cancelling = false;
        request->status.cancelled = type == PACKET_CANCELYES;
        request->stage = type == PACKET_CANCELYES ? STAGE_DONE : request->stage;
        return 0;
    }
    if (request->stage != STAGE_OFFERED)
        return -1;
    request->receive_id = be64toh(packet->receive_id);
    request->stage = request->moved < request->size ? STAGE_SENDING : STAGE_DONE;
    if (request->stage == STAGE_SENDING)
        enqueue(&world.peers[request->peer].streams, request);
    return 0;
}

void send_abandon(struct peer *peer)
{
    DL_CONCAT(peer->queue, peer->streams);
    peer->streams = nullptr;
    while (peer->queue) {
        struct impi_request *request = peer->queue;

        DL_DELETE(peer->queue, request);
        if (request->stage == STAGE_SIGNAL)
            pool_give(request);
        else
            give_up(request);
    }
}
