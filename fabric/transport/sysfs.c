#include "fabric/transport/sysfs.h"

#include "common/must.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define SEPARATORS " \t,"

enum {
    STATE_DOWN = 1,
    STATE_ACTIVE = 4,
    PHYSICAL_DISABLED = 3
};

/* Leaves errno at 0 unless it fails. */
[[gnu::format(printf, 2, 3)]]
static struct sysfs_text read_line(const struct config *config, const char *format, ...)
{
    struct sysfs_text line = {""};
    char path[PATH_MAX] = "";
    va_list args;

    TEXT_APPEND(path, "%s/class/", config->sysfs);
    va_start(args, format);
    vsnprintf(path + strlen(path), sizeof(path) - strlen(path), format, args);
    va_end(args);
    errno = 0;

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && read(fd, line.text, sizeof(line.text) - 1) > 0)
        line.text[strcspn(line.text, "\n")] = '\0';
    if (fd >= 0)
        close(fd);
    return line;
}

struct sysfs_text sysfs_read(const struct config *config, const struct sysfs_port *port,
                             const char *file)
{
    return read_line(config, "%s/%s/%s", port->is_rdma ? "infiniband" : "net", port->device, file);
}

static struct sysfs_text read_port(const struct config *config, const struct sysfs_port *port,
                                   const char *file)
{
    return read_line(config, "infiniband/%s/ports/%u/%s", port->device, port->number, file);
}

static struct sysfs_text read_interface(const struct config *config, const struct sysfs_port *port,
                                        const char *file)
{
    return read_line(config, "net/%s/%s", port->interface, file);
}

static uint32_t number_in(struct sysfs_text line)
{
    return isdigit((uint8_t)line.text[0])
               ? (uint32_t)MIN(strtoull(line.text, nullptr, 0), UINT32_MAX)
               : 0;
}

static struct sysfs_port *add(struct sysfs_ports *ports, const char *device, uint32_t number)
{
    ports->all = must_grow(ports->all, ports->count, sizeof(*ports->all));

    struct sysfs_port *port = &ports->all[ports->count++];

    *port = (struct sysfs_port){.number = (uint8_t)number, .kind = TRANSPORT_HOST};
    TEXT_APPEND(port->device, "%s", device);
    return port;
}

/* number is a pattern. Returns whether there were any. */
static bool add_rdma(struct sysfs_ports *ports, const struct config *config, const char *device,
                     const char *number)
{
    char pattern[PATH_MAX] = "";
    glob_t found = {};
    size_t before = ports->count;

    TEXT_APPEND(pattern, "%s/class/infiniband/%s/ports/%s", config->sysfs, device, number);
    glob(pattern, 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *last = strrchr(found.gl_pathv[i], '/');
        uint32_t value = 0;

        last[-(long)strlen("/ports")] = '\0';
        if (text_parse_number(last + 1, 1, FABRIC_PORTS_MAX, &value) < 0)
            continue;

        struct sysfs_port *port = add(ports, strrchr(found.gl_pathv[i], '/') + 1, value);

        port->is_rdma = true;
        if (strcmp(read_port(config, port, "link_layer").text, "Ethernet") == 0)
            TEXT_APPEND(port->interface, "%s", read_port(config, port, "gid_attrs/ndevs/0").text);
        else
            port->kind =
                strncmp(port->device, "hfi", 3) == 0 ? TRANSPORT_OMNIPATH : TRANSPORT_INFINIBAND;
    }
    globfree(&found);
    return ports->count > before;
}

struct sysfs_ports sysfs_list(const struct config *config)
{
    struct sysfs_ports ports = {};
    char names[sizeof(config->ports)];
    char *rest = nullptr;

    memcpy(names, config->ports, sizeof(names));
    if (!names[0])
        add_rdma(&ports, config, "*", "*");
    for (char *number = strtok_r(names, SEPARATORS, &rest); number;
         number = strtok_r(nullptr, SEPARATORS, &rest)) {
        const char *name = strsep(&number, "/:");

        if (!add_rdma(&ports, config, name, number ? number : "*"))
            TEXT_APPEND(add(&ports, name, 1)->interface, "%s", name);
    }
    for (struct sysfs_port *port = ports.all; port < ports.all + ports.count; port++) {
        port->is_required = config->ports[0];
        for (const struct sysfs_port *other = ports.all; other < ports.all + ports.count; other++) {
            if (strcmp(port->device, other->device) == 0)
                port->port_count = MAX(port->port_count, other->number);
        }
    }
    return ports;
}

static uint32_t hash_of(const char *text)
{
    unsigned hash = 0;

    HASH_FNV(text, strlen(text), hash);
    return hash;
}

uint64_t sysfs_guid(const struct config *config, const struct sysfs_port *port)
{
    struct sysfs_text line = sysfs_read(config, port, port->is_rdma ? "node_guid" : "address");
    uint64_t guid = 0;

    for (const char *at = line.text; *at; at++) {
        if (isxdigit((uint8_t)*at))
            guid = guid << 4 | strtoul((const char[]){*at, '\0'}, nullptr, 16);
    }
    /* The members of a bond share one address. */
    return port->is_rdma && guid ? guid : guid ^ (uint64_t)hash_of(port->device) << 32;
}

uint32_t sysfs_model(const struct config *config, const struct sysfs_port *port)
{
    struct sysfs_text board = sysfs_read(config, port, "board_id");

    return board.text[0] ? hash_of(board.text) + port->kind : 0;
}

uint32_t sysfs_lid(const struct config *config, const struct sysfs_port *port)
{
    return number_in(read_port(config, port, "lid"));
}

enum link_state sysfs_state(const struct config *config, const struct sysfs_port *port)
{
    if (!port->is_rdma)
        return number_in(read_interface(config, port, "carrier")) ? LINK_ACTIVE : LINK_DOWN;

    uint32_t state = number_in(read_port(config, port, "state"));

    if (state == 0)
        return LINK_SILENT;
    if (state > STATE_DOWN)
        return state >= STATE_ACTIVE ? LINK_ACTIVE : LINK_INACTIVE;
    /* An Ethernet port with no carrier calls itself disabled too. */
    return number_in(read_port(config, port, "phys_state")) == PHYSICAL_DISABLED &&
                   port->kind != TRANSPORT_HOST
               ? LINK_DISABLED
               : LINK_DOWN;
}

/* "200 Gb/sec (4X HDR)", or "10 Gb/sec (4X)" for SDR before Linux 4.11. */
struct rate sysfs_rate(const struct config *config, const struct sysfs_port *port)
{
    if (port->interface[0])
        return (struct rate){number_in(read_interface(config, port, "speed")), 0, false};

    struct sysfs_text line = read_port(config, port, "rate");
    const char *form = strchr(line.text, '(');
    struct rate rate = {};

    if (form && port->kind == TRANSPORT_INFINIBAND && rate_parse(form + 1, &rate))
        return rate;
    if (!rate_parse(line.text, &rate))
        return (struct rate){};
    if (form && port->kind != TRANSPORT_HOST)
        rate.lanes = (uint8_t)strtoul(form + 1, nullptr, 10);
    rate.is_named = port->kind == TRANSPORT_INFINIBAND;
    return rate;
}

int sysfs_counters(const struct config *config, const struct sysfs_port *port,
                   struct counters *counters)
{
    static const char *const ethernet[COUNTERS] = {[COUNTER_RECEIVE] = "statistics/rx_crc_errors",
                                                   [COUNTER_DOWNED] = "carrier_down_count",
                                                   [COUNTER_DISCARD] = "statistics/tx_dropped"};
    bool has_any = false;

    *counters = (struct counters){};
    for (enum counter i = 0; i < COUNTERS; i++) {
        char file[64] = "counters/";

        if (port->interface[0] && !ethernet[i])
            continue;
        TEXT_APPEND(file, "%s", counter_names[i]);

        struct sysfs_text line = port->interface[0] ? read_interface(config, port, ethernet[i])
                                                    : read_port(config, port, file);

        if (errno != 0 && errno != ENOENT && errno != EOPNOTSUPP && errno != EINVAL)
            return -1;
        has_any |= isdigit((uint8_t)line.text[0]) != 0;
        counters->of[i] = number_in(line);
    }
    if (port->kind != TRANSPORT_HOST)
        counters_find_stuck(counters);
    return has_any;
}
