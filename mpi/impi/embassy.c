#include "mpi/impi/embassy.h"

#include "common/local.h"
#include "common/loop.h"
#include "common/text.h"
#include "mpi/impi/address.h"
#include "mpi/impi/atlas.h"
#include "mpi/impi/dispatch.h"
#include "mpi/impi/duct.h"
#include "mpi/world/helper.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

struct embassy {
    struct event_base *base;
    struct tree *tree;
    const struct control_setup *setup;
    void (*changed)(void *arg);
    void *arg;
    int listeners[2]; /* for hosts and for ranks, until the relay has them */
    struct in6_addr address;
    uint32_t port;
    char door[16]; /* the abstract name of the ranks' socket */
    pid_t relay;
    struct event *news;
    uint32_t first; /* world rank */
    uint32_t world_size;
    uint32_t client;
    bool is_ready;
    bool is_done;
};

static void fail(struct embassy *embassy, enum failure_kind kind, const struct dispatch *about,
                 const char *why)
{
    const struct roster_node *self = tree_node(embassy->tree, TREE_SELF);
    bool is_rank = about && about->subject < self->rank_count;
    const struct roster_label label = roster_label_ranks(
        self->name, self->ranks + (is_rank ? about->subject : 0), is_rank ? 1 : self->rank_count);

    tree_fail(embassy->tree, kind, about && about->number ? (uint8_t)about->number : 1,
              "IMPI: %s%s %s", is_rank ? "" : "the relay of ", label.text, why);
}

static int stop_relay(struct embassy *embassy, int patience_ms)
{
    int status = embassy->relay > 0 ? helper_collect(embassy->relay, patience_ms) : 0;

    embassy->relay = 0;
    watch_close(embassy->news);
    embassy->news = nullptr;
    for (size_t i = 0; i < 2; i++) {
        if (embassy->listeners[i] >= 0)
            close(embassy->listeners[i]);
        embassy->listeners[i] = -1;
    }
    return status;
}

static void on_news(int fd, short, void *arg)
{
    struct embassy *embassy = arg;
    struct dispatch_news news = {};
    ssize_t length = recv(fd, &news, sizeof(news) - 1, MSG_DONTWAIT);
    enum dispatch_kind kind = news.head.kind;

    /* That is how the kernel says that the relay left some of our messages unread. */
    if (length < 0 && (errno == ECONNRESET || errno == EAGAIN))
        return;
    if (length <= 0) {
        text_format_status(news.why.text, sizeof(news.why.text), stop_relay(embassy, 1000));
        TEXT_APPEND(news.why.text, ". Check the node's memory, and run the jobs again");
        fail(embassy, FAILURE_CAUSE, nullptr, news.why.text);
    } else if (kind == DISPATCH_CAUSE || kind == DISPATCH_SYMPTOM) {
        fail(embassy, kind == DISPATCH_CAUSE ? FAILURE_CAUSE : FAILURE_SYMPTOM, &news.head,
             news.why.text);
    } else if (kind == DISPATCH_FINISHED) {
        tree_send(embassy->tree, TREE_PARENT, MESSAGE_IMPI_FINISHED, buffer_empty());
    } else if (kind == DISPATCH_DONE) {
        embassy->is_done = true;
        stop_relay(embassy, 1000);
    }
    embassy->is_ready |= kind == DISPATCH_READY;
    embassy->changed(embassy->arg);
}

static int share(const struct reader *body)
{
    int fd = memfd_create("rigging-impi-atlas", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 || (write(fd, body->next, body->left) == (ssize_t)body->left &&
                   fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0))
        return fd;
    close(fd);
    return -1;
}

static int start_relay(struct embassy *embassy, const struct reader *body, uint32_t host,
                       struct error *err)
{
    const struct dispatch start = {DISPATCH_START, host, embassy->setup->site.node_timeout_s};
    int atlas = share(body);
    int pair[2];

    if (atlas < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "%m");

    const int fds[] = {pair[1], embassy->listeners[0], embassy->listeners[1], atlas};
    pid_t relay = helper_start("rigging-relay", nullptr, fds, sizeof(fds) / sizeof(*fds), err);

    close(pair[1]);
    close(atlas);
    stop_relay(embassy, 0);
    if (relay < 0) {
        close(pair[0]);
        return -1;
    }
    embassy->relay = relay;
    embassy->news = watch_readable(embassy->base, pair[0], on_news, embassy);
    local_send(pair[0], &start, sizeof(start), nullptr, 0);
    return 0;
}

static uint32_t find_self(const struct embassy *embassy, const struct atlas *atlas)
{
    uint32_t index = 0;

    for (const struct atlas_host *host = atlas->hosts; index < atlas->host_count; index++, host++) {
        if (host->client == atlas->client && host->port == embassy->port &&
            host->count == embassy->setup->local_count &&
            IN6_ARE_ADDR_EQUAL(&host->address, &embassy->address))
            break;
    }
    return index;
}

static bool on_world(void *arg, int link, struct reader *body)
{
    struct embassy *embassy = arg;
    struct buffer *copy = buffer_create();
    struct error err = {"it is not in the world that the server describes"};
    char why[ERROR_TEXT_MAX] = "";

    buffer_put(copy, body->next, body->left);

    const struct atlas *atlas = (const struct atlas *)copy->data;
    bool is_sound = link == TREE_PARENT && atlas_is_sound(atlas, copy->length);
    uint32_t host = is_sound ? find_self(embassy, atlas) : 0;

    if (is_sound && embassy->listeners[0] >= 0) {
        tree_send_down(embassy->tree, MESSAGE_IMPI_WORLD, copy);
        if (host == atlas->host_count || start_relay(embassy, body, host, &err) < 0) {
            TEXT_APPEND(why, "cannot start: %s", err.text);
            fail(embassy, FAILURE_CAUSE, nullptr, why);
        } else {
            embassy->first = atlas->hosts[host].first;
            embassy->world_size = atlas->proc_count;
            embassy->client = atlas->client;
        }
    }
    buffer_release(copy);
    return is_sound;
}

/* Binding to no name has the kernel choose an abstract one. */
static int open_door(struct embassy *embassy, struct error *err)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length = sizeof(name);
    int fd = embassy->listeners[1] =
        socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, (struct sockaddr *)&name, sizeof(sa_family_t)) < 0 ||
        listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&name, &length) < 0)
        return error_set(err, "cannot listen for ranks: %m");
    TEXT_APPEND(embassy->door, "%s", name.sun_path + 1);
    return 0;
}

static int open_port(struct embassy *embassy, struct error *err)
{
    const struct control_setup *setup = embassy->setup;
    char interface[sizeof(setup->impi.interface) * 4];
    char text[80] = "";
    struct net_address address;

    text_escape(interface, sizeof(interface), setup->impi.interface, strlen(setup->impi.interface));
    if ((interface[0] ? address_of_interface(interface, &address, err)
                      : address_toward(setup->root_host, &address, err)) < 0)
        return -1;
    TEXT_APPEND(text, "%s%s", strchr(address.host, ':') ? "" : "::ffff:", address.host);
    if (inet_pton(AF_INET6, text, &embassy->address) != 1)
        return error_set(err, "other jobs cannot call %s; choose another interface= in --impi",
                         address.host);
    embassy->listeners[0] =
        net_listen((struct net_ports){setup->site.port_low, setup->site.port_high}, err);
    embassy->port = net_local_address(embassy->listeners[0]).port;
    return embassy->listeners[0];
}

void embassy_open(struct embassy *embassy)
{
    char why[ERROR_TEXT_MAX] = "";
    struct error err;

    if (!embassy)
        return;
    if (open_port(embassy, &err) < 0 || open_door(embassy, &err) < 0) {
        TEXT_APPEND(why, "cannot start: %s", err.text);
        fail(embassy, FAILURE_CAUSE, nullptr, why);
        return;
    }

    struct buffer *body = buffer_create();

    buffer_put_u32(body, tree_node(embassy->tree, TREE_SELF)->ranks[0]);
    buffer_put_u32(body, embassy->port);
    buffer_put(body, &embassy->address, sizeof(embassy->address));
    tree_send(embassy->tree, TREE_PARENT, MESSAGE_IMPI_HOST, body);
    buffer_release(body);
}

struct embassy *embassy_create(struct event_base *base, struct tree *tree,
                               const struct control_setup *setup, void (*changed)(void *arg),
                               void *arg)
{
    struct embassy *embassy = must_allocate(1, sizeof(*embassy));

    *embassy = (struct embassy){base, tree, setup, changed, arg, .listeners = {-1, -1}};
    tree_subscribe(tree, MESSAGE_IMPI_WORLD, on_world, embassy);
    return embassy;
}

void embassy_destroy(struct embassy *embassy)
{
    embassy_end(embassy);
    free(embassy);
}

bool embassy_is_ready(const struct embassy *embassy)
{
    return !embassy || embassy->is_ready;
}

void embassy_put_environment(const struct embassy *embassy, uint32_t local,
                             struct buffer *environment)
{
    if (!embassy)
        return;
    buffer_put_format(environment, DUCT_VARIABLE "=%u:%s", local, embassy->door);
    if (!embassy->setup->impi.leaves_mpi_alone)
        buffer_put_string(environment, "+LD_PRELOAD=" LAYER_DIR "/gate.so");
    buffer_put_format(environment, "IMPI_RANK=%u", embassy->first + local);
    buffer_put_format(environment, "IMPI_SIZE=%u", embassy->world_size);
    buffer_put_format(environment, "IMPI_CLIENT=%u", embassy->client);
}

void embassy_boots(struct embassy *embassy, uint32_t local)
{
    const struct dispatch boots = {DISPATCH_BOOTS, local, 0};

    if (embassy && embassy->news && !embassy->setup->impi.leaves_mpi_alone)
        local_send(event_get_fd(embassy->news), &boots, sizeof(boots), nullptr, 0);
}

void embassy_exited(struct embassy *embassy, uint32_t local, int status)
{
    const struct dispatch exited = {DISPATCH_EXITED, local, (uint32_t)status};

    if (!embassy || embassy->is_done)
        return;
    if (embassy->is_ready && embassy->news)
        local_send(event_get_fd(embassy->news), &exited, sizeof(exited), nullptr, 0);
    else
        fail(embassy, FAILURE_CAUSE,
             &(struct dispatch){DISPATCH_CAUSE, local, text_exit_code(status)},
             "was ended while it waited for the other clients");
}

void embassy_end(struct embassy *embassy)
{
    if (!embassy)
        return;
    stop_relay(embassy, 0);
    embassy->is_done = true;
}

bool embassy_is_done(const struct embassy *embassy)
{
    return !embassy || embassy->is_done;
}
