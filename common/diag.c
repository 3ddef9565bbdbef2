#include "common/diag.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <unistd.h>

int diag_look_up(int diag, const struct sockaddr_in *end, const struct sockaddr_in *other,
                 struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        .header = {sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        .body = {.sdiag_family = AF_INET,
                 .sdiag_protocol = IPPROTO_TCP,
                 .id = {.idiag_sport = end->sin_port,
                        .idiag_dport = other->sin_port,
                        .idiag_src = {end->sin_addr.s_addr},
                        .idiag_dst = {other->sin_addr.s_addr},
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;

    /* The kernel answers before send returns. The attributes that do not fit are dropped. */
    if (send(diag, &request, sizeof(request), 0) < 0 ||
        recv(diag, &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer) ||
        answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return -1;
    *found = answer.body;
    return 0;
}

int diag_open(int listener, struct error *err)
{
    struct sockaddr_in address = {};
    socklen_t length = sizeof(address);
    struct inet_diag_msg found;
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (diag >= 0 && getsockname(listener, (struct sockaddr *)&address, &length) == 0 &&
        diag_look_up(diag, &address, &(struct sockaddr_in){}, &found) == 0)
        return diag;
    if (diag >= 0)
        close(diag);
    return error_set(
        err, "cannot ask the kernel who owns a socket. Ask your admin to load the tcp_diag module");
}
