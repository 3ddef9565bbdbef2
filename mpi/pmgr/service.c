#include "mpi/pmgr/service.h"

#include "common/must.h"
#include "mpi/pmgr/door.h"
#include "mpi/pmgr/mailbox.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

struct service {
    struct door_parts parts;
    struct door *door;
    struct sockaddr_un unix_address;
};

/* The kernel picks the name, so nobody can take it first, and there is no file to remove. */
static int listen_unix(struct service *service, struct error *err)
{
    struct sockaddr *address = (struct sockaddr *)&service->unix_address;
    socklen_t length = sizeof(service->unix_address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    service->parts.unix_listener = fd;
    service->unix_address.sun_family = AF_UNIX;
    if (fd < 0 || bind(fd, address, sizeof(sa_family_t)) < 0 || listen(fd, INT32_MAX) < 0 ||
        getsockname(fd, address, &length) < 0)
        return error_set(err, "cannot listen on a Unix socket: %m");
    return 0;
}

static int open_parts(struct service *service, int tcp_socket, struct error *err)
{
    struct door_parts *parts = &service->parts;

    parts->unix_listener = -1;
    parts->gate = gate_create(tcp_socket, parts->local_count, err);
    if (!parts->gate || listen_unix(service, err) < 0)
        return -1;
    parts->shm = shm_create(parts->base, parts->tree, parts->local_count, err);
    parts->vault = parts->shm ? vault_create(err) : nullptr;
    if (!parts->vault)
        return -1;
    /* Closing a listener would reset the connections that wait in its queue. */
    if (vault_keep(parts->vault, gate_listener(parts->gate)) < 0)
        return error_set(err, "cannot pass a descriptor: %m");
    return 0;
}

struct service *service_create(struct event_base *base, struct tree *tree, struct coll *coll,
                               int tcp_socket, uint32_t local_count, void (*changed)(void *arg),
                               void *arg, struct error *err)
{
    struct service *service = must_allocate(1, sizeof(*service));

    service->parts = (struct door_parts){.base = base, .tree = tree, .local_count = local_count};
    if (open_parts(service, tcp_socket, err) < 0) {
        service_destroy(service);
        return nullptr;
    }
    service->parts.server = server_create(base, tree, coll, local_count, changed, arg);
    return service;
}

void service_destroy(struct service *service)
{
    if (!service)
        return;
    door_destroy(service->door);
    server_destroy(service->parts.server);
    shm_destroy(service->parts.shm);
    gate_destroy(service->parts.gate);
    vault_destroy(service->parts.vault);
    if (service->parts.unix_listener >= 0)
        close(service->parts.unix_listener);
    free(service);
}

int service_keepsake(const struct service *service)
{
    return vault_handle(service->parts.vault);
}

void service_open(struct service *service)
{
    service->door = door_create(&service->parts);
}

/* The client's choice of mode is left alone: forcing flat mode breaks LLNL's pmgr_aggregate. */
void service_put_environment(const struct service *service, uint32_t local, uint32_t id,
                             struct buffer *environment)
{
    const struct door_parts *parts = &service->parts;

    buffer_put_format(environment, "MPIRUN_RANK=%u",
                      tree_node(parts->tree, TREE_SELF)->ranks[local]);
    buffer_put_format(environment, "MPIRUN_NPROCS=%u", tree_shape(parts->tree)->ranks);
    buffer_put_format(environment, "MPIRUN_ID=%u", id % INT32_MAX + 1);
    buffer_put_format(environment, "MPIRUN_HOST=%s", inet_ntoa(gate_address(parts->gate, local)));
    buffer_put_format(environment, "MPIRUN_PORT=%u", gate_port(parts->gate));
    buffer_put_format(environment, MAILBOX_VARIABLE "=%u:%.32s", gate_port(parts->gate),
                      service->unix_address.sun_path + 1);
    /* For MVAPICH: no MPD, no list of hosts, and no binding of its own in place of Slurm's. */
    buffer_put_format(environment, "MPIRUN_MPD=0");
    buffer_put_format(environment, "NOT_USE_TOTALVIEW=1");
    buffer_put_format(environment, "?VIADEV_ENABLE_AFFINITY=0");
}

void service_exited(struct service *service, uint32_t local, int status)
{
    door_poll(service->door);
    server_exited(service->parts.server, local, status);
}

bool service_is_done(const struct service *service)
{
    return server_is_done(service->parts.server);
}
