#include "common/process.h"

#include "common/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_THREADS = 20,
    FIELD_RESIDENT = 24
};

enum {
    FLAG_EXITING = 4
};

void process_read_file(pid_t pid, const char *file, struct cgroup_text *contents)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    cgroup_read(AT_FDCWD, path, contents);
}

int process_read_status(pid_t pid, struct process_status *status)
{
    struct cgroup_text stat;
    uint64_t fields[FIELD_RESIDENT + 1] = {};

    process_read_file(pid, "stat", &stat);

    const char *name = strchr(stat.text, '(');
    char *rest = strrchr(stat.text, ')');

    if (!name || !rest || strlen(rest) < sizeof(") S"))
        return -1;
    snprintf(status->command, sizeof(status->command), "%.*s", (int)(rest - name - 1), name + 1);
    status->state = rest[2];
    rest += strlen(") S");
    for (int field = FIELD_PARENT; field <= FIELD_RESIDENT; field++)
        fields[field] = strtoull(rest, &rest, 10);
    status->is_exiting = fields[FIELD_FLAGS] & FLAG_EXITING;
    status->parent = (pid_t)fields[FIELD_PARENT];
    status->threads = (uint32_t)fields[FIELD_THREADS];
    status->resident_bytes = fields[FIELD_RESIDENT] * (uint64_t)getpagesize();
    return 0;
}

uint64_t process_cpu_us(pid_t pid)
{
    clockid_t clock = 0;

    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_us(clock) : 0;
}

/* A process shows as D in the version 1 freezer, and as merely asleep in version 2's. */
bool process_is_suspended(pid_t pid)
{
    struct process_status status;
    struct cgroup_text events;

    if (process_read_status(pid, &status) < 0)
        return false;
    if (strchr("TtD", status.state))
        return true;

    int cgroup = cgroup_open_of(pid, CGROUP_V2);

    if (cgroup < 0)
        return false;
    cgroup_read(cgroup, "cgroup.events", &events);
    close(cgroup);
    return cgroup_field(&events, "frozen") != 0;
}

int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

int process_signal(int process, int signal_number)
{
    return (int)syscall(SYS_pidfd_send_signal, process, signal_number, nullptr, 0);
}

void process_allow_descriptors(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

void process_for_each_child(pid_t pid, void (*visit)(void *arg, pid_t child), void *arg)
{
    struct cgroup_text children;
    char file[32];
    char *next = children.text;

    snprintf(file, sizeof(file), "task/%d/children", pid);
    process_read_file(pid, file, &children);
    for (pid_t child = 0; (child = (pid_t)strtol(next, &next, 10)) > 0 && *next == ' ';)
        visit(arg, child);
}

struct search {
    const char *part;
    pid_t found;
};

static void search_maps(void *arg, pid_t pid)
{
    struct search *search = arg;
    char line[512];

    snprintf(line, sizeof(line), "/proc/%d/maps", pid);

    FILE *maps = search->found ? nullptr : fopen(line, "re");

    if (!maps)
        return;
    while (!search->found && fgets(line, sizeof(line), maps))
        search->found = strstr(line, search->part) ? pid : 0;
    fclose(maps);
    process_for_each_child(pid, search_maps, search);
}

pid_t process_tree_maps(pid_t pid, const char *part)
{
    struct search search = {part, 0};

    search_maps(&search, pid);
    return search.found;
}
