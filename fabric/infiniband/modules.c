/*
 * A module's bytes, by the vendor's CableInfo where that serves. Where it is refused, or cannot
 * name the page, the registers are tried. They address a module by a number of its own, which is
 * found from the port's local number, which in a switch is found by asking each local port in turn.
 */
#include "fabric/infiniband/modules.h"

#include "common/reader.h"
#include "fabric/infiniband/mailer.h"

#include <sys/param.h>

enum {
    CABLE_INFO_LAST_PAGE = 15,
    CABLE_NOT_PLUGGED = 3,
    CABLE_BAD_I2C_ADDRESS = 7, /* the codes after it are troubles of the bus */
    REGISTER_BUSY = 1,
    REGISTER_BAD_PARAMETER = 7,
    MODULE_I2C_ERROR = 9,
    BUSY_TRIES = 3,
    LOCAL_PORTS_MAX = 255
};

static const struct query_kind fetching;

static uint32_t word_at(const struct answer *answer, size_t offset)
{
    struct reader reader = reader_of(answer->payload + offset, sizeof(uint32_t));

    return reader_u32(&reader);
}

static void do_without_registers(struct reading *reading)
{
    reading->is_by_register = false;
    reading_take(reading, reading->lacks_cable_info ? FETCH_UNSUPPORTED : FETCH_ABSENT, nullptr, 0);
}

static bool word_fetching(struct mailer *, void *subject, struct request *request)
{
    struct reading *reading = subject;
    struct port *port = reading->port;
    struct station *station = mailer_station(port->device);
    struct station_port *place = &station->ports[port->number];

    reading->is_by_register |= reading->span.page > CABLE_INFO_LAST_PAGE;
    if (port->device->kind != DEVICE_SWITCH)
        place->local = port->number;
    *request = (struct request){ASK_CABLE, .subject = port->number, .span = reading->span};
    request->span.length = MIN(request->span.length, REQUEST_DATA_MAX);
    if (reading->is_by_register) {
        request->question = place->module  ? ASK_MODULE_BYTES
                            : place->local ? ASK_PORT_MODULE
                                           : ASK_PORT_NUMBER;
        request->subject = place->module  ? place->module - 1U
                           : place->local ? place->local
                                          : station->local_ports_tried + 1;
    }
    if (mailer_address(request, port, false) &&
        (!reading->is_by_register ||
         (!station->lacks_registers && request->lid != 0 && request->subject <= LOCAL_PORTS_MAX)))
        return true;
    do_without_registers(reading);
    return false;
}

static void post(struct mailer *mailer, struct reading *reading)
{
    mailer_post(mailer, reading->port->device, &fetching, reading, true);
}

static void try_again(struct mailer *mailer, struct reading *reading)
{
    if (++reading->tries < BUSY_TRIES)
        post(mailer, reading);
    else
        reading_take(reading, FETCH_ERROR, nullptr, 0);
}

static void hear_cable_info(struct mailer *mailer, struct reading *reading,
                            const struct request *request, const struct answer *answer)
{
    unsigned trouble = answer->status >> 8;

    if (answer->status == 0) {
        reading_take(reading, FETCH_DONE, answer->payload + REQUEST_CABLE_DATA,
                     request->span.length);
    } else if (trouble > CABLE_BAD_I2C_ADDRESS || answer->status == IB_MAD_STS_BUSY) {
        try_again(mailer, reading);
    } else if (trouble == CABLE_NOT_PLUGGED) {
        reading_take(reading, FETCH_UNSUPPORTED, nullptr, 0);
    } else {
        reading->lacks_cable_info = trouble == 0 && answer->status != IB_MAD_STS_INV_ATTR_VALUE;
        reading->is_by_register = true;
        post(mailer, reading);
    }
}

static void hear_register(struct mailer *mailer, struct reading *reading,
                          const struct request *request, const struct answer *answer)
{
    struct device *device = reading->port->device;
    struct station *station = mailer_station(device);
    uint32_t trouble = word_at(answer, 0) >> 8 & 0x7f;
    uint32_t first = word_at(answer, REQUEST_REGISTER);

    if (answer->status == 0 && request->question == ASK_MODULE_BYTES && trouble == 0) {
        uint8_t status = (uint8_t)first;

        if (status == MODULE_I2C_ERROR)
            try_again(mailer, reading);
        else
            reading_take(reading, status == 0 ? FETCH_DONE : FETCH_ABSENT,
                         answer->payload + REQUEST_REGISTER_DATA, request->span.length);
        return;
    }
    if (trouble == REGISTER_BUSY || answer->status == IB_MAD_STS_BUSY) {
        try_again(mailer, reading);
        return;
    }
    if (trouble == REGISTER_BAD_PARAMETER && request->question != ASK_PORT_NUMBER) {
        reading_take(reading, FETCH_ABSENT, nullptr, 0);
        return;
    }
    if (trouble != REGISTER_BAD_PARAMETER && (trouble != 0 || answer->status != 0)) {
        do_without_registers(reading);
        return;
    }
    if (request->question == ASK_PORT_MODULE) {
        station->ports[reading->port->number].module =
            (word_at(answer, REQUEST_REGISTER + 4) & 0xff) + 1;
    } else {
        station->local_ports_tried++;
        if (trouble == 0 && (first & 0x3ff) <= device->port_count)
            station->ports[first & 0x3ff].local = (uint8_t)request->subject;
    }
    post(mailer, reading);
}

static void hear_fetching(struct mailer *mailer, void *subject, const struct request *request,
                          const struct answer *answer)
{
    struct reading *reading = subject;
    struct station *station = mailer_station(reading->port->device);

    if (answer && request->question == ASK_CABLE) {
        hear_cable_info(mailer, reading, request, answer);
    } else if (answer) {
        station->has_registers = true;
        hear_register(mailer, reading, request, answer);
    } else if (reading->survey->cut) {
        reading_take(reading, FETCH_ERROR, nullptr, 0);
    } else if (request->question == ASK_CABLE || station->has_registers) {
        reading_take(reading, FETCH_SILENT, nullptr, 0);
    } else {
        /* That is how a device treats a class that it lacks, or a wrong key. */
        station->lacks_registers = true;
        post(mailer, reading);
    }
}

static const struct query_kind fetching = {word_fetching, hear_fetching, true};

void modules_fetch(struct mailer *mailer, struct reading *reading)
{
    reading->tries = 0;
    post(mailer, reading);
}

/* The rest of a module's spans are asked for from within the run for its first. */
void modules_fetch_own(struct reading *reading, const char *device)
{
    static struct mailer *running;
    struct error unsupported;

    if (running) {
        modules_fetch(running, reading);
        return;
    }
    running = mailer_open(reading->survey, device, reading->port->number, &unsupported);
    if (!running) {
        reading_take(reading, FETCH_UNSUPPORTED, nullptr, 0);
        return;
    }
    modules_fetch(running, reading);
    mailer_run(running);
    mailer_close(running);
    running = nullptr;
}
