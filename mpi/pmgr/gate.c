#include "mpi/pmgr/gate.h"

#include "common/array.h"
#include "common/diag.h"
#include "common/must.h"

#include <errno.h>
#include <event2/util.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

/* After this many unknown calls to made-up addresses, an address proves nothing: someone is
 * guessing. */
enum {
    WRONG_ADDRESSES_MAX = 1000
};

struct secret {
    struct in_addr address;
    bool used;
};

struct gate {
    int listener;
    uint16_t port;
    int diag;
    struct secret *secrets; /* by local rank */
    uint32_t local_count;
    unsigned wrong_addresses;
};

static bool find_secret(const struct gate *gate, struct in_addr address, uint32_t count,
                        uint32_t *local)
{
    for (*local = 0; *local < count; ++*local) {
        if (gate->secrets[*local].address.s_addr == address.s_addr)
            return true;
    }
    return false;
}

static enum gate_proof weigh(struct gate *gate, const struct inet_diag_msg *peer,
                             struct in_addr called, uint32_t *local)
{
    bool owner_known = peer->idiag_inode != 0 || peer->idiag_uid != 0;
    enum gate_proof by_owner = peer->idiag_uid == geteuid() ? GATE_OWNER : GATE_STRANGER;

    /* If the caller's socket is gone, the look-up falls back on a listener with its port. */
    if (peer->idiag_state == TCP_LISTEN)
        return GATE_STRANGER;
    if (!find_secret(gate, called, gate->local_count, local)) {
        if (owner_known)
            return by_owner;
        if (gate->wrong_addresses < WRONG_ADDRESSES_MAX)
            gate->wrong_addresses++;
        return GATE_STRANGER;
    }

    bool secret = !gate->secrets[*local].used && gate->wrong_addresses < WRONG_ADDRESSES_MAX;

    gate->secrets[*local].used = true;
    if (owner_known)
        return by_owner;
    return secret ? GATE_NEW_ADDRESS : GATE_OLD_ADDRESS;
}

struct gate_caller gate_check(struct gate *gate, int fd)
{
    struct gate_caller caller = {.proof = GATE_STRANGER};
    struct sockaddr_in near = {};
    struct sockaddr_in far = {};
    socklen_t length = sizeof(near);
    struct inet_diag_msg peer;
    const int unused = 0;

    if (getsockname(fd, (struct sockaddr *)&near, &length) < 0 ||
        getpeername(fd, (struct sockaddr *)&far, &length) < 0 ||
        diag_look_up(gate->diag, &far, &near, &peer) < 0)
        return caller;
    caller.proof = weigh(gate, &peer, near.sin_addr, &caller.local);
    setsockopt(fd, SOL_SOCKET, SO_DETACH_FILTER, &unused, sizeof(unused));
    /* Look again: a FIN that was dropped just now, perhaps with data, is resent in 200 ms. */
    caller.closed =
        diag_look_up(gate->diag, &far, &near, &peer) < 0 || peer.idiag_state != TCP_ESTABLISHED;
    return caller;
}

/* Take only packets to 127.0.0.0/8, which cannot come from the network, and no FIN. */
int gate_prepare_socket(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, (uint32_t)SKF_NET_OFF + offsetof(struct iphdr, daddr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 0, 2),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_FIN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    const struct sock_fprog program = {ARRAY_LENGTH(code), code};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* In a container this may be denied even to root. The secret addresses then stand in. */
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
    return fd;
}

static int open_port(struct gate *gate, struct error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof(address);
    const int on = 1;

    if (setsockopt(gate->listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
        bind(gate->listener, (struct sockaddr *)&address, length) < 0 ||
        listen(gate->listener, INT32_MAX) < 0 ||
        getsockname(gate->listener, (struct sockaddr *)&address, &length) < 0)
        return error_set(err, "cannot listen on a loopback port: %m");
    gate->port = ntohs(address.sin_port);
    gate->diag = diag_open(gate->listener, err);
    return gate->diag < 0 ? -1 : 0;
}

static void draw_secrets(struct gate *gate)
{
    for (uint32_t local = 0, twin = 0; local < gate->local_count;) {
        uint32_t host = 0;

        evutil_secure_rng_get_bytes(&host, sizeof(host));
        host &= IN_CLASSA_HOST;

        struct in_addr address = {htonl(IN_LOOPBACKNET << IN_CLASSA_NSHIFT | host)};

        /* Not the broadcast address, nor one that is in everyday use, such as 127.0.1.1. */
        if (host > IN_CLASSB_HOST && host != IN_CLASSA_HOST &&
            !find_secret(gate, address, local, &twin))
            gate->secrets[local++].address = address;
    }
}

struct gate *gate_create(int listener, uint32_t local_count, struct error *err)
{
    struct gate *gate = must_allocate(1, sizeof(*gate));

    gate->listener = listener;
    gate->diag = -1;
    gate->local_count = local_count;
    gate->secrets = must_allocate(local_count, sizeof(*gate->secrets));
    draw_secrets(gate);
    if (open_port(gate, err) == 0)
        return gate;
    gate_destroy(gate);
    return nullptr;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    if (gate->listener >= 0)
        close(gate->listener);
    if (gate->diag >= 0)
        close(gate->diag);
    free(gate->secrets);
    free(gate);
}

int gate_listener(const struct gate *gate)
{
    return gate->listener;
}

uint16_t gate_port(const struct gate *gate)
{
    return gate->port;
}

struct in_addr gate_address(const struct gate *gate, uint32_t local)
{
    return gate->secrets[local].address;
}
