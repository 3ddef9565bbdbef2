#include "task/ledger.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RETRY_US = 10000
};

int ledger_create(void)
{
    return memfd_create("rigging-ledger", MFD_CLOEXEC);
}

int ledger_add(int ledger, const struct ledger_entry *entry)
{
    return pwrite(ledger, entry, sizeof(*entry), lseek(ledger, 0, SEEK_END)) == sizeof(*entry) ? 0
                                                                                               : -1;
}

bool ledger_is_genuine(int cgroup)
{
    struct stat status;

    return fstat(cgroup, &status) == 0 && status.st_uid == 0;
}

static void send_home(void *home, pid_t pid)
{
    cgroup_write(*(int *)home, "cgroup.procs", "%d", pid);
}

static bool clear(int hierarchy, const struct ledger_entry *entry, bool is_last_try)
{
    int cgroup = cgroup_open(hierarchy, entry->path);

    if (cgroup < 0)
        return errno == ENOENT;
    if (entry->is_ours && !ledger_is_genuine(cgroup)) {
        close(cgroup);
        return true;
    }
    if (entry->is_v2)
        cgroup_write(cgroup, "cgroup.kill", "1");

    int home = entry->is_ours && is_last_try
                   ? cgroup_open(hierarchy, entry->is_v2 ? entry->home : ".")
                   : -1;

    if (home >= 0) {
        cgroup_for_each_process(cgroup, send_home, &home);
        close(home);
    }
    close(cgroup);
    return !entry->is_ours || unlinkat(hierarchy, entry->path, AT_REMOVEDIR) == 0;
}

static bool clear_all(int ledger, bool is_last_try)
{
    int hierarchies[] = {-1, -1};
    struct ledger_entry entry;
    bool all_gone = true;

    for (off_t at = 0; pread(ledger, &entry, sizeof(entry), at) == sizeof(entry);
         at += (off_t)sizeof(entry)) {
        int *hierarchy = &hierarchies[entry.is_v2];

        if (*hierarchy < 0)
            *hierarchy = cgroup_open_hierarchy(entry.is_v2 ? CGROUP_V2 : "memory");
        all_gone &= clear(*hierarchy, &entry, is_last_try);
    }
    for (int is_v2 = 0; is_v2 <= 1; is_v2++) {
        if (hierarchies[is_v2] >= 0)
            close(hierarchies[is_v2]);
    }
    return all_gone;
}

bool ledger_sweep(int ledger, unsigned patience_ms)
{
    uint64_t deadline_us = clock_now_us() + patience_ms * 1000ULL;

    while (true) {
        bool is_last_try = clock_now_us() >= deadline_us;

        if (clear_all(ledger, is_last_try))
            return ftruncate(ledger, 0) == 0;
        if (is_last_try)
            return false;
        usleep(RETRY_US);
    }
}
