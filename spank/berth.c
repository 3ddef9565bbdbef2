#include "spank/berth.h"

#include "common/local.h"
#include "common/process.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Slurm signals whatever shares slurmstepd's own version 2 cgroup. */
#define BESIDE_STEPD "../rigging-agent"

enum {
    EXIT_TIMEOUT_MS = 5000
};

static bool is_in(const char *controller, const char *part)
{
    struct cgroup_place own;

    return cgroup_find(getpid(), controller, &own) == 0 && strstr(own.path, part);
}

static int open_if(const char *controller, const char *part)
{
    return is_in(controller, part) ? cgroup_open_of(getpid(), controller) : -1;
}

void berth_take(pid_t agent)
{
    int own = open_if("memory", "/job_");

    /* It began in the job's freezer, which Slurm leaves behind if one is still dying there. */
    if (is_in("freezer", "/job_"))
        cgroup_leave_job(agent);
    if (own >= 0) {
        cgroup_write(own, "cgroup.procs", "%d", agent);
    } else {
        own = open_if(CGROUP_V2, "/step_");
        if (own < 0)
            return;
        mkdirat(own, BESIDE_STEPD, 0755);
        cgroup_write(own, BESIDE_STEPD "/cgroup.procs", "%d", agent);
    }
    close(own);
}

void berth_give_up(void)
{
    int own = open_if(CGROUP_V2, "/step_");

    if (own < 0)
        return;
    unlinkat(own, BESIDE_STEPD, AT_REMOVEDIR);
    close(own);
}

/* One that has begun to exit cannot be moved, and holds its cgroups until it is done. */
static void evict(void *unused, pid_t pid)
{
    struct process_status status;
    int process = process_open(pid);

    if (process < 0)
        return;
    cgroup_leave_job(pid);
    if (process_read_status(pid, &status) == 0 && status.is_exiting)
        local_await(process, POLLIN, EXIT_TIMEOUT_MS);
    close(process);
    process_for_each_child(pid, evict, unused);
}

void berth_vacate(pid_t agent)
{
    evict(nullptr, agent);
}
