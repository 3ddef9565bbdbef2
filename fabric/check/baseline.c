#include "fabric/check/baseline.h"

#include "fabric/check/check.h"

#include <fcntl.h>
#include <unistd.h>

#define BASELINES CHECK_DIRECTORY "/baselines"

enum {
    SLOTS = 4093
};

static off_t slot_of(uint32_t job)
{
    return (off_t)(job % SLOTS * sizeof(struct baseline));
}

struct baseline baseline_load(uint32_t job)
{
    struct baseline baseline = {};
    int fd = open(BASELINES, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return baseline;
    if (pread(fd, &baseline, sizeof(baseline), slot_of(job)) != sizeof(baseline) ||
        baseline.job != job || baseline.count > BASELINE_PORTS_MAX)
        baseline.count = 0;
    close(fd);
    return baseline;
}

/* If it cannot be kept, the report says that it could not compare. */
void baseline_save(uint32_t job, const struct fabric *fabric)
{
    struct baseline baseline = {.job = job};
    int fd = open(BASELINES, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return;
    FOR_EACH_LINK (link, fabric) {
        const struct port *port = link->ends[0];

        if (port->is_counted && baseline.count < BASELINE_PORTS_MAX)
            baseline.ports[baseline.count++] =
                (struct baseline_port){port->device->guid, port->number, port->counters};
    }
    if (pwrite(fd, &baseline, sizeof(baseline), slot_of(job)) != sizeof(baseline))
        unlink(BASELINES);
    close(fd);
}

const struct counters *baseline_find(const struct baseline *baseline, const struct port *port)
{
    for (const struct baseline_port *it = baseline->ports; it < baseline->ports + baseline->count;
         it++) {
        if (it->guid == port->device->guid && it->number == port->number)
            return &it->counters;
    }
    return nullptr;
}
