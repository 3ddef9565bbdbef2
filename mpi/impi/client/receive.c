/*
 * Matching. Records are taken from the duct only while a call waits for something, so a rank that
 * receives slowly leaves them there, and that closes its senders' windows.
 */
#include "mpi/impi/client/world.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

bool receive_matches(const struct packet *packet, int source, int tag, int context)
{
    return (source == IMPI_ANY_SOURCE || source == (int)packet->sender) &&
           (tag == IMPI_ANY_TAG || (uint32_t)tag == be32toh(packet->tag)) &&
           be64toh(packet->context) == (uint64_t)context;
}

struct impi_status receive_status(const struct packet *packet)
{
    return (struct impi_status){(int)packet->sender, (int)be32toh(packet->tag),
                                be64toh(packet->message_length), false};
}

static void absorb(struct impi_request *request, const uint8_t *payload, size_t length)
{
    if (request->moved < request->size && length > 0)
        memcpy(request->bytes + request->moved, payload,
               MIN(length, request->size - request->moved));
    request->moved += length;
    request->stage = request->moved < request->status.length ? STAGE_RECEIVING : STAGE_DONE;
}

static void bequeath(struct impi_request *fetch)
{
    if (fetch->stage != STAGE_DONE || !fetch->heir)
        return;
    absorb(fetch->heir, fetch->bytes, fetch->size);
    free(fetch->bytes);
    pool_give(fetch);
}

static void address(struct impi_request *request, const struct packet *packet)
{
    request->status = receive_status(packet);
    request->peer = request->status.source;
    request->stage = STAGE_RECEIVING;
    if (request->status.length > request->size)
        request->result = IMPI_ERROR_TRUNCATED;
}

static int pair(struct impi_request *request, const struct packet *packet, const uint8_t *payload)
{
    address(request, packet);

    /* The sender can go on while the first bytes are copied. */
    int result = be32toh(packet->type) == PACKET_DATASYNC
                     ? send_signal(request->peer, PACKET_SYNCACK, be64toh(packet->send_id),
                                   request->index + 1ULL)
                     : 0;

    absorb(request, payload, packet_payload(packet));
    return result;
}

struct letter *receive_find(int source, int tag, int context)
{
    struct letter *letter = source == IMPI_ANY_SOURCE ? world.letters : world.peers[source].letters;

    while (letter && !receive_matches(&letter->packet, source, tag, context))
        letter = source == IMPI_ANY_SOURCE ? letter->next : letter->later;
    return letter;
}

static void discard(struct letter *letter)
{
    if (world.held == letter)
        world.held = letter->next;
    DL_DELETE(world.letters, letter);
    DL_DELETE2(world.peers[letter->packet.sender].letters, letter, earlier, later);
    free(letter);
}

static int open_letter(struct impi_request *request, struct letter *letter)
{
    int result = 0;

    if (letter->fetch) {
        address(request, &letter->packet);
        letter->fetch->heir = request;
        bequeath(letter->fetch);
    } else {
        result = pair(request, &letter->packet, letter->payload);
    }
    discard(letter);
    return result;
}

int receive_start(struct impi_request *request)
{
    struct letter *letter = receive_find(request->peer, request->tag, request->context);

    if (!letter) {
        request->stage = STAGE_POSTED;
        DL_APPEND(world.posted, request);
        return 0;
    }

    if (request->claim && request->claim(request->arg) != CLAIM_TAKE) {
        request->stage = STAGE_DONE;
        request->status.cancelled = true;
        return 0;
    }
    return open_letter(request, letter);
}

void receive_cancel(struct impi_request *request)
{
    if (request->stage != STAGE_POSTED)
        return;
    DL_DELETE(world.posted, request);
    request->stage = STAGE_DONE;
    request->status.cancelled = true;
}

bool receive_is_hopeless(int source)
{
    if (source != IMPI_ANY_SOURCE)
        return world.peers[source].has_finished;
    return world.finished_count == world.atlas->proc_count - 1 && world.own_in_flight == 0 &&
           !world.peers[world.rank].queue;
}

/* Takes it off the list. With none, is_put_off says whether that is only for now. */
static struct impi_request *find_posted(const struct packet *packet, bool *is_put_off)
{
    for (struct impi_request *request = world.posted, *next = nullptr; request; request = next) {
        next = request->next;
        if (!receive_matches(packet, request->peer, request->tag, request->context))
            continue;

        enum claim claim = request->claim ? request->claim(request->arg) : CLAIM_TAKE;

        *is_put_off = claim == CLAIM_LATER;
        if (claim == CLAIM_LATER)
            break;
        if (claim == CLAIM_TAKE) {
            DL_DELETE(world.posted, request);
            return request;
        }
        receive_cancel(request);
    }
    return nullptr;
}

static int refuse_for_memory(void)
{
    return session_break(IMPI_ERROR_MEMORY,
                         "is out of memory for messages that it has yet to receive");
}

static int fetch_if_awaited(struct letter *letter)
{
    const struct packet *packet = &letter->packet;
    struct impi_request *request = world.posted;

    while (request && (request->is_reserved ||
                       !receive_matches(packet, request->peer, request->tag, request->context)))
        request = request->next;
    if (request)
        request->is_reserved = true;
    if (!request || be32toh(packet->type) != PACKET_DATASYNC ||
        be64toh(packet->message_length) > request->size)
        return 0;
    letter->fetch = pool_take();
    if (!letter->fetch)
        return refuse_for_memory();
    letter->fetch->size = be64toh(packet->message_length);
    letter->fetch->bytes = malloc(letter->fetch->size + 1);
    return letter->fetch->bytes ? pair(letter->fetch, packet, letter->payload)
                                : refuse_for_memory();
}

static int take_first(const struct packet *packet, const uint8_t *payload)
{
    bool is_put_off = world.held;
    struct impi_request *request = is_put_off ? nullptr : find_posted(packet, &is_put_off);

    if (request)
        return pair(request, packet, payload);

    struct letter *letter = malloc(sizeof(*letter) + packet_payload(packet));

    if (!letter)
        return refuse_for_memory();
    letter->fetch = nullptr;
    letter->packet = *packet;
    memcpy(letter->payload, payload, packet_payload(packet));
    DL_APPEND(world.letters, letter);
    DL_APPEND2(world.peers[packet->sender].letters, letter, earlier, later);
    if (!is_put_off)
        return 0;
    world.held = world.held ? world.held : letter;
    return fetch_if_awaited(letter);
}

int receive_resume(void)
{
    struct letter *letter = world.held;
    int result = 0;

    world.held = nullptr;
    for (struct letter *next = nullptr; letter && result == 0; letter = next) {
        struct impi_request *request = find_posted(&letter->packet, &(bool){false});

        next = letter->next;
        result = request ? open_letter(request, letter) : 0;
    }
    for (struct impi_request *request = world.posted; request; request = request->next)
        request->is_reserved = false;
    return result;
}

static int blame(const struct packet *packet, const char *what)
{
    return session_break(
        IMPI_ERROR_BROKEN, "refuses a packet from world rank %u of client %u: %s", packet->sender,
        world.atlas->hosts[atlas_procs(world.atlas)[packet->sender].host].client, what);
}

static int take_rest(const struct packet *packet, const uint8_t *payload)
{
    uint64_t id = be64toh(packet->receive_id) - 1;
    struct impi_request *request = id < UINT32_MAX ? pool_find((uint32_t)id) : nullptr;

    if (!request || request->stage != STAGE_RECEIVING || request->peer != (int)packet->sender ||
        packet_payload(packet) > request->status.length - request->moved)
        return blame(packet, "it continues no message, or runs past the end of one");
    absorb(request, payload, packet_payload(packet));
    bequeath(request);
    return 0;
}

/* If several messages have that number, the newest is meant. */
static int take_cancel(const struct packet *packet)
{
    struct letter *first = world.peers[packet->sender].letters;
    struct letter *letter = first ? first->earlier : nullptr;

    while (letter && letter->packet.send_id != packet->send_id)
        letter = letter == first ? nullptr : letter->earlier;

    letter = letter && letter->fetch ? nullptr : letter;

    enum packet_type answer = letter ? PACKET_CANCELYES : PACKET_CANCELNO;

    if (letter)
        discard(letter);
    return send_signal((int)packet->sender, answer, be64toh(packet->send_id), 0);
}

static void take_fini(uint32_t index)
{
    const struct atlas_host *host = &world.atlas->hosts[index];

    for (uint32_t rank = host->first; rank < host->first + host->count; rank++) {
        world.peers[rank].has_finished = true;
        send_abandon(&world.peers[rank]);
    }
    world.finished_count += host->count;
}

static int take(const struct packet *packet, const uint8_t *payload)
{
    switch (be32toh(packet->type)) {
    case PACKET_FINI:
        take_fini(packet->sender);
        return 0;
    case PACKET_DATA:
        if (packet_payload(packet) != be64toh(packet->message_length))
            return take_rest(packet, payload);
        return take_first(packet, payload);
    case PACKET_DATASYNC:
        return take_first(packet, payload);
    case PACKET_CANCEL:
        return take_cancel(packet);
    default:
        return send_take_answer(packet) < 0 ? blame(packet, "it answers nothing that was asked")
                                            : 0;
    }
}

static void pass(const struct packet *packet)
{
    world.read++;
    world.cursor += PACKET_HEADER + packet_payload(packet);
    world.own_in_flight -=
        be32toh(packet->type) != PACKET_FINI && (int)packet->sender == world.rank;
}

bool receive_at_once(void *buffer, size_t size, int source, int tag, int context,
                     struct impi_status *status)
{
    struct packet packet;

    if (world.read == world.published || world.posted || world.busy || source == IMPI_ANY_SOURCE ||
        world.peers[source].letters)
        return false;
    memcpy(&packet, world.cursor, DUCT_JUMP_SIZE);
    if (be32toh(packet.type) != PACKET_DATA)
        return false;
    memcpy(&packet, world.cursor, sizeof(packet));

    size_t length = packet_payload(&packet);

    if (length != be64toh(packet.message_length) || length > size ||
        !receive_matches(&packet, source, tag, context))
        return false;
    memcpy(buffer, world.cursor + PACKET_HEADER, length);
    if (status)
        *status = receive_status(&packet);
    pass(&packet);
    return true;
}

int receive_take_one(void)
{
    struct duct_board *board = world.duct.board;
    struct packet packet;

    if (world.read == world.published)
        world.published = atomic_load(&board->published);
    if (world.read == world.published)
        return 0;
    memcpy(&packet, world.cursor, DUCT_JUMP_SIZE);
    if (be32toh(packet.type) == DUCT_JUMP) {
        world.read++;
        world.cursor = duct_chunk(&world.duct, be32toh(packet.length));
        atomic_fetch_add(&board->jumps_made, 1);
        if (atomic_load(&board->relay_awaits_jump))
            session_nudge();
        return 1;
    }
    memcpy(&packet, world.cursor, sizeof(packet));

    int result = take(&packet, world.cursor + PACKET_HEADER);

    pass(&packet);
    return result < 0 ? result : 1;
}

void receive_clear(void)
{
    for (struct letter *letter = world.letters, *next = nullptr; letter; letter = next) {
        next = letter->next;
        free(letter->fetch ? letter->fetch->bytes : nullptr);
        free(letter);
    }
}
