#include "fabric/check/inspection.h"

#include "common/clock.h"
#include "fabric/check/baseline.h"
#include "fabric/check/locality.h"
#include "fabric/model/snapshot.h"
#include "fabric/sweep/verdict.h"
#include "fabric/transport/sysfs.h"
#include "fabric/transport/transport.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE CHECK_DIRECTORY "/ports"

static const char *on_tick(struct survey *survey)
{
    return clock_now_us() > *(const uint64_t *)survey->arg ? "the check ran out of time" : nullptr;
}

static struct fabric *inspect(const struct check_request *request, const struct config *config,
                              struct error *err)
{
    /* Modules get half the time, so that a slow one does not cost the rest. */
    uint64_t deadline_us = clock_now_us() + request->timeout_ms * 500ULL;
    struct fabric *fabric = snapshot_load(CACHE, err);

    if (!fabric)
        fabric = fabric_create();

    struct survey survey = {config, fabric, .tick = on_tick, .arg = &deadline_us,
                            .transport = &host_transport};

    survey_run(&survey, err);
    locality_find(fabric, config);
    verdict_pass(fabric, config);
    /* With a full disk the findings still hold, and the next check starts from older ones. */
    snapshot_save(fabric, CACHE, err);
    if (request->task == CHECK_PROLOG ||
        (request->task == CHECK_NODE && baseline_load(request->job).count == 0))
        baseline_save(request->job, fabric);
    return fabric;
}

struct fabric *inspection_run(const struct check_request *request, struct error *err)
{
    static struct config config;

    if (config_read(&config, nullptr, err) < 0)
        return nullptr;

    struct sysfs_ports ports = sysfs_list(&config);

    free(ports.all);
    if (ports.count == 0 && access(CACHE, F_OK) < 0)
        return fabric_create();
    mkdir(CHECK_DIRECTORY, S_IRWXU);

    int turn = open(CHECK_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct fabric *fabric = nullptr;

    /* Our caller's deadline ends the wait. */
    if (turn >= 0 && flock(turn, LOCK_EX) == 0)
        fabric = inspect(request, &config, err);
    else
        error_set(err, "cannot use " CHECK_DIRECTORY ": %m");
    if (turn >= 0)
        close(turn);
    return fabric;
}
