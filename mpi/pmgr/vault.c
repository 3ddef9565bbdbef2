#include "mpi/pmgr/vault.h"

#include "common/local.h"
#include "common/must.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

struct vault {
    int slot;
    int handle;
    int *fds;
    size_t count;
    size_t forgotten; /* still in the queue */
};

struct vault *vault_create(struct error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0) {
        error_set(err, "cannot make a socket pair: %m");
        return nullptr;
    }

    struct vault *vault = must_allocate(1, sizeof(*vault));

    vault->slot = pair[0];
    vault->handle = pair[1];
    return vault;
}

void vault_destroy(struct vault *vault)
{
    if (!vault)
        return;
    close(vault->slot);
    close(vault->handle);
    free(vault->fds);
    free(vault);
}

int vault_handle(const struct vault *vault)
{
    return vault->handle;
}

/* Empty the queue, which discards its descriptors, and put the live ones back in few messages. */
static int repack(struct vault *vault)
{
    char byte = 0;

    while (recv(vault->handle, &byte, 1, 0) > 0)
        continue;
    vault->forgotten = 0;
    for (size_t done = 0; done < vault->count; done += LOCAL_FDS_MAX) {
        if (local_send(vault->slot, &byte, 1, vault->fds + done,
                       MIN(vault->count - done, (size_t)LOCAL_FDS_MAX)) < 0)
            return -1;
    }
    return 0;
}

int vault_keep(struct vault *vault, int fd)
{
    vault->fds = must_grow(vault->fds, vault->count, sizeof(*vault->fds));
    vault->fds[vault->count++] = fd;
    return local_send(vault->slot, "", 1, &fd, 1) == 0 ? 0 : repack(vault);
}

void vault_forget(struct vault *vault, int fd)
{
    for (size_t i = 0; i < vault->count; i++) {
        if (vault->fds[i] != fd)
            continue;
        vault->fds[i] = vault->fds[--vault->count];
        if (++vault->forgotten >= vault->count)
            repack(vault);
        return;
    }
}
