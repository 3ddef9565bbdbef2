#include "fabric/infiniband/mailer.h"

#include "common/array.h"
#include "common/clock.h"
#include "common/must.h"

#include <errno.h>
#include <infiniband/umad.h>

enum {
    TRIES = 3,
    SILENCES_MAX = 3,
    WAIT_MS = 50,
    KERNEL_GRACE_US = 1000000, /* it reports timeouts itself, unless it has gone wrong too */
    STATUS_BUSY = 0x0001,
    STATUS_MASK = 0x7fff, /* the top bit of a directed route's is its direction */
    SLOT_BITS = 8
};

static_assert(CONFIG_PARALLEL_MAX <= 1 << SLOT_BITS, "a transaction's low bits name its slot");

static const int classes[] = {IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS, REQUEST_VENDOR_CLASS};

struct query {
    struct query *next;
    const struct query_kind *kind;
    void *subject;
};

struct slot {
    struct station *station; /* nullptr if it is free */
    struct query query;
    struct request request;
    uint32_t transaction;
    unsigned tries;
    uint64_t sent_us;
};

struct packet {
    alignas(uint64_t) uint8_t bytes[sizeof(struct ib_user_mad) + IB_MAD_SIZE];
};

struct mailer {
    struct survey *survey;
    int fd;
    int agents[ARRAY_LENGTH(classes)];
    struct request_keys keys;
    struct station *first_ready;
    struct station *last_ready;
    uint32_t serial;
    struct slot slots[CONFIG_PARALLEL_MAX];
    struct slot *spare[CONFIG_PARALLEL_MAX];
    uint32_t spare_count;
};

static int open_port(struct mailer *mailer, const char *device, unsigned port, struct error *err)
{
    const struct config *config = mailer->survey->config;

    if (config_read_key(config->m_key_file, &mailer->keys.management, err) < 0 ||
        config_read_key(config->vs_key_file, &mailer->keys.vendor, err) < 0)
        return -1;
    mailer->fd = umad_open_port(device[0] ? device : nullptr, (int)port);
    if (mailer->fd < 0)
        return error_set(err,
                         "cannot open an InfiniBand port%s%s. Run as root on a host that has one, "
                         "with ib_umad loaded; device= and port= choose it",
                         device[0] ? " of " : "", device);
    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
        mailer->agents[i] = umad_register(mailer->fd, classes[i], 1, 0, nullptr);
    if (mailer->agents[0] < 0)
        return error_set(err, "the InfiniBand port cannot send management packets, as is usual for "
                              "a virtual function; choose another with device=");
    return 0;
}

struct mailer *mailer_open(struct survey *survey, const char *device, unsigned port,
                           struct error *err)
{
    struct mailer *mailer = must_allocate(1, sizeof(*mailer));

    mailer->survey = survey;
    mailer->fd = -1;
    for (; mailer->spare_count < survey->config->parallel; mailer->spare_count++)
        mailer->spare[mailer->spare_count] = &mailer->slots[mailer->spare_count];
    if (open_port(mailer, device, port, err) == 0)
        return mailer;
    mailer_close(mailer);
    return nullptr;
}

void mailer_close(struct mailer *mailer)
{
    if (mailer && mailer->fd >= 0)
        umad_close_port(mailer->fd);
    free(mailer);
}

struct survey *mailer_survey(const struct mailer *mailer)
{
    return mailer->survey;
}

struct station *mailer_station(struct device *device)
{
    if (!device->station)
        device->station = must_allocate(
            1, sizeof(struct station) + (device->port_count + 1U) * sizeof(struct station_port));
    return device->station;
}

struct port *mailer_home(struct port *port)
{
    return port->device->kind == DEVICE_SWITCH ? port->device->ports : port;
}

static struct port *via(struct port *port)
{
    return mailer_station(port->device)->ports[mailer_home(port)->number].via;
}

bool mailer_address(struct request *request, struct port *port, bool is_through)
{
    struct port *before = via(port);
    struct port *last = is_through ? port : before;
    int count = 0;

    request->lid = mailer_home(port)->lid;
    for (struct port *hop = last; hop; hop = via(hop))
        count++;
    if (count >= IB_SUBNET_PATH_HOPS_MAX)
        return false;
    request->path.cnt = count;
    for (struct port *hop = last; hop; hop = via(hop))
        request->path.p[count--] = hop->number;
    return true;
}

static void make_ready(struct mailer *mailer, struct station *station)
{
    if (station->is_engaged || !station->first)
        return;
    station->is_engaged = true;
    station->next_ready = station->is_continuing ? mailer->first_ready : nullptr;
    if (mailer->first_ready && !station->is_continuing)
        mailer->last_ready->next_ready = station;
    else
        mailer->first_ready = station;
    if (!station->next_ready)
        mailer->last_ready = station;
}

void mailer_post(struct mailer *mailer, struct device *device, const struct query_kind *kind,
                 void *subject, bool is_next)
{
    struct station *station = mailer_station(device);
    struct query *query = must_allocate(1, sizeof(*query));

    *query = (struct query){is_next ? station->first : nullptr, kind, subject};
    if (station->first && !is_next)
        station->last->next = query;
    else
        station->first = query;
    if (!query->next)
        station->last = query;
    station->is_continuing |= is_next;
    make_ready(mailer, station);
}

static void release(struct mailer *mailer, struct slot *slot)
{
    slot->station->is_engaged = false;
    make_ready(mailer, slot->station);
    slot->station = nullptr;
    mailer->spare[mailer->spare_count++] = slot;
}

static void conclude(struct mailer *mailer, struct slot *slot, const struct answer *answer)
{
    if (slot->query.kind->may_be_ignored) {
        slot->station->has_answered |= answer != nullptr;
        slot->station->silences += !answer;
    }
    slot->query.kind->hear(mailer, slot->query.subject, &slot->request, answer);
    release(mailer, slot);
}

static void transmit(struct mailer *mailer, struct slot *slot)
{
    struct survey *survey = mailer->survey;
    struct packet packet = {};
    int agent = -1;

    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++) {
        if (classes[i] == request_class(slot->request.question))
            agent = mailer->agents[i];
    }
    slot->transaction = ++mailer->serial << SLOT_BITS | (uint32_t)(slot - mailer->slots);
    slot->sent_us = clock_now_us();

    int length = request_build(packet.bytes, &slot->request, &mailer->keys, slot->transaction);

    if (slot->tries++ == TRIES || !survey_goes_on(survey) || length < 0 ||
        umad_send(mailer->fd, agent, packet.bytes, length, (int)survey->config->timeout_ms, 0) < 0)
        conclude(mailer, slot, nullptr);
    else
        survey->requests++;
}

static void start_next(struct mailer *mailer)
{
    struct station *station = mailer->first_ready;
    struct query *query = station->first;
    struct slot *slot = mailer->spare[--mailer->spare_count];

    mailer->first_ready = station->next_ready;
    station->first = query->next;
    station->is_continuing = false;
    *slot = (struct slot){.station = station, .query = *query};
    free(query);
    if (!slot->query.kind->word(mailer, slot->query.subject, &slot->request))
        release(mailer, slot);
    else if (slot->query.kind->may_be_ignored && !station->has_answered &&
             station->silences >= SILENCES_MAX)
        conclude(mailer, slot, nullptr);
    else
        transmit(mailer, slot);
}

static void time_out(struct mailer *mailer, struct slot *slot)
{
    mailer->survey->timeouts++;
    mailer->survey->lost_us += clock_now_us() - slot->sent_us;
    transmit(mailer, slot);
}

static bool receive(struct mailer *mailer)
{
    struct packet packet;
    int length = IB_MAD_SIZE;

    if (umad_recv(mailer->fd, packet.bytes, &length, WAIT_MS) < 0)
        return false;

    uint8_t *mad = umad_get_mad(packet.bytes);
    /* The kernel keeps the upper half for itself. */
    uint32_t transaction = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);
    struct slot *slot = &mailer->slots[transaction % (1 << SLOT_BITS)];
    uint16_t status = (uint16_t)(mad_get_field(mad, 0, IB_MAD_STATUS_F) & STATUS_MASK);

    if (!slot->station || slot->transaction != transaction)
        return true;
    if (umad_status(packet.bytes) != 0 || length < IB_MAD_SIZE)
        time_out(mailer, slot);
    else if (status & STATUS_BUSY && slot->tries < TRIES)
        transmit(mailer, slot);
    else
        conclude(mailer, slot,
                 &(struct answer){status, mad + request_payload_offset(slot->request.question)});
    return true;
}

static void expire(struct mailer *mailer)
{
    uint64_t patience_us = mailer->survey->config->timeout_ms * 1000ULL + KERNEL_GRACE_US;

    for (struct slot *slot = mailer->slots; slot < mailer->slots + CONFIG_PARALLEL_MAX; slot++) {
        if (slot->station && mailer->survey->cut)
            conclude(mailer, slot, nullptr);
        else if (slot->station && clock_now_us() - slot->sent_us > patience_us)
            time_out(mailer, slot);
    }
}

void mailer_run(struct mailer *mailer)
{
    while (true) {
        while (mailer->first_ready && mailer->spare_count > 0)
            start_next(mailer);
        if (mailer->spare_count == mailer->survey->config->parallel)
            return;
        if (!survey_goes_on(mailer->survey) || !receive(mailer))
            expire(mailer);
    }
}
