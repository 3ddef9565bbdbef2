/* The host's side: our files, the kernel and the adapters. */
#include "cli/command.h"
#include "cli/doctor/doctor.h"
#include "common/array.h"
#include "common/cgroup.h"
#include "common/diag.h"
#include "common/text.h"
#include "fabric/transport/access.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define FOR_CONTAIN " Only --contain needs this, and only on compute nodes"

static const struct program {
    const char *path;
    bool is_unreadable; /* see helper.c */
} programs[] = {
    {PLUGIN_DIR "/rigging.so", false},       {LIBEXEC_DIR "/rigging-agent", false},
    {LIBEXEC_DIR "/rigging-child", false},   {LIBEXEC_DIR "/rigging-fabric", false},
    {LIBEXEC_DIR "/rigging-pmix", true},     {LIBEXEC_DIR "/rigging-relay", true},
    {LIBEXEC_DIR "/rigging-topology", true}, {LIBEXEC_DIR "/rigging-warden", false},
    {LIBEXEC_DIR "/rigging-keeper", false},
};

/* Root runs it, so nobody else may be able to replace it, or a directory above it. */
static enum result check_owners(const char *file, struct finding *finding)
{
    char resolved[PATH_MAX];
    struct stat status;

    for (char *path = realpath(file, resolved); path && path[1] && stat(path, &status) == 0;
         path = dirname(path)) {
        bool is_shared = status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid);

        if (status.st_uid == 0 && (!is_shared || status.st_mode & S_ISVTX))
            continue;
        error_set(&finding->detail, "others than root can change %s", path);
        return finding_fail(finding, "chown root %s; chmod go-w %s", path, path);
    }
    return RESULT_OK;
}

enum result doctor_programs(struct finding *finding)
{
    for (const struct program *it = programs; it < programs + ARRAY_LENGTH(programs); it++) {
        struct stat status;

        if (stat(it->path, &status) < 0 || !S_ISREG(status.st_mode) ||
            (!strstr(it->path, ".so") && !(status.st_mode & S_IXOTH))) {
            error_set(&finding->detail, "%s is missing, or cannot be run", it->path);
            return finding_fail(finding, "Install " PACKAGE " again on this host");
        }
        if (it->is_unreadable && status.st_mode & (S_IRGRP | S_IROTH)) {
            error_set(&finding->detail, "%s is readable, so users can trace it", it->path);
            return finding_fail(finding, "chmod go-r %s", it->path);
        }
        if (check_owners(it->path, finding) == RESULT_FAILED)
            return RESULT_FAILED;
    }
    return finding_ok(finding, "all are there, and only root can change them");
}

enum result doctor_sockets(struct finding *finding)
{
    const struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (bind(listener, (const struct sockaddr *)&loopback, sizeof(loopback)) < 0 ||
        listen(listener, 1) < 0) {
        error_set(&finding->detail, "cannot listen on 127.0.0.1: %m");
        return finding_fail(finding, "Give the loopback interface that address");
    }
    if (diag_open(listener, &finding->detail) < 0)
        return finding_fail(finding, "modprobe tcp_diag, and add it to /etc/modules-load.d");
    return finding_ok(finding, "the kernel tells who owns a socket");
}

/* With version 2, only a cgroup below the top has the file. */
static bool accounts_for_swap(int v1_memory)
{
    if (v1_memory >= 0)
        return faccessat(v1_memory, "memory.memsw.limit_in_bytes", F_OK, 0) == 0;

    int own = cgroup_open_of(getpid(), CGROUP_V2);

    return faccessat(own, "memory.max", F_OK, 0) < 0 ||
           faccessat(own, "memory.swap.max", F_OK, 0) == 0;
}

enum result doctor_cgroups(struct finding *finding)
{
    int v1_memory = cgroup_open_hierarchy("memory");
    int v2 = cgroup_open_hierarchy(CGROUP_V2);
    struct cgroup_text controllers;
    struct sysinfo machine = {};

    if (v2 < 0 && geteuid() != 0)
        return finding_needs_root(finding);
    if (v2 < 0) {
        error_set(&finding->detail, "cannot open the cgroup2 file system: %m");
        return finding_fail(finding, "Boot a kernel that has it." FOR_CONTAIN);
    }
    cgroup_read(v2, "cgroup.controllers", &controllers);
    if (v1_memory < 0 && !strstr(controllers.text, "memory")) {
        error_set(&finding->detail, "neither version has the memory controller");
        return finding_fail(finding, "Mount it, or boot with cgroup_enable=memory." FOR_CONTAIN);
    }
    if (sysinfo(&machine) == 0 && machine.totalswap > 0 && !accounts_for_swap(v1_memory)) {
        error_set(&finding->detail, "there is swap, but it is not accounted for");
        return finding_fail(finding, "Boot with swapaccount=1, or turn swap off." FOR_CONTAIN);
    }
    return finding_ok(finding, "version 2 holds the trees, and version %d their memory",
                      v1_memory >= 0 ? 1 : 2);
}

enum result doctor_events(struct finding *finding)
{
    if (geteuid() != 0)
        return finding_needs_root(finding);
    if (command_run("exec " LIBEXEC_DIR "/rigging-warden '[trial]' 2>/dev/null",
                    &finding->detail) == 0)
        return finding_ok(finding, "the warden's BPF programs load, and see a process exit");
    if (!finding->detail.text[0])
        error_set(&finding->detail, "rigging-warden does not run");
    return finding_fail(finding,
                        "Boot Linux 5.19 or later with CONFIG_DEBUG_INFO_BTF, and let root "
                        "use BPF (no lockdown=confidentiality)." FOR_CONTAIN);
}

enum result doctor_fabric(struct finding *finding)
{
    static struct config config;
    char names[256] = "";

    if (config_read(&config, nullptr, &finding->detail) < 0)
        return finding_fail(finding, "Mend " FABRIC_CONFIG);

    const struct sysfs_ports ports = sysfs_list(&config);
    enum result result =
        ports.count > 0 && geteuid() != 0 ? finding_needs_root(finding) : RESULT_OK;

    for (size_t i = 0; i < ports.count && result == RESULT_OK; i++) {
        const struct sysfs_port *port = &ports.all[i];

        if (sysfs_state(&config, port) != LINK_ACTIVE && !port->is_required)
            continue;
        TEXT_APPEND(names, "%s%s/%u", names[0] ? ", " : "", port->device, port->number);
        if (access_try(&config, port, &finding->detail) < 0)
            result = finding_fail(finding, "Mend that, or leave %s out with ports= in %s",
                                  port->device, FABRIC_CONFIG);
    }
    free(ports.all);
    if (result != RESULT_OK)
        return result;
    return finding_ok(finding, "%s%s",
                      names[0] ? "can query " : "this host has no active fabric port", names);
}
