/*
 * One connection to each other host: the higher calls the lower, and says its own number. Between
 * two of ours each then gives its client's secret, the caller first. Any other caller is taken at
 * its word, if it claims to be a host that is not ours and is still due: LAM does not call from the
 * address that it advertises.
 */
#include "common/clock.h"
#include "common/must.h"
#include "common/net.h"
#include "mpi/impi/relay/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STRANGERS_MAX = 256, /* beyond the hosts that are due */
    GREETING = sizeof(uint32_t) + ATLAS_SECRET
};

#define UNKNOWN UINT32_MAX

struct call {
    uint32_t host;
    bool is_outgoing;
    size_t heard;
    uint8_t greeting[GREETING];
};

struct gathering {
    struct relay *relay;
    struct pollfd *polls; /* the listener, then one for each call */
    struct call *calls;
    size_t count;
    size_t capacity;
    size_t evicted; /* the place of the last caller that had to make room */
};

static const struct atlas_client *client_of(const struct atlas *atlas, uint32_t host)
{
    return &atlas->clients[atlas->hosts[host].client];
}

static void add(struct gathering *gathering, int fd, short events, struct call call)
{
    gathering->polls[gathering->count] = (struct pollfd){fd, events, 0};
    gathering->calls[gathering->count++] = call;
}

static void forget(struct gathering *gathering, size_t index)
{
    gathering->polls[index] = gathering->polls[--gathering->count];
    gathering->calls[index] = gathering->calls[gathering->count];
}

[[noreturn]] static void give_up(const struct relay *relay, uint32_t host, const char *why)
{
    relay_fail(DISPATCH_SYMPTOM, DISPATCH_NODE,
               "cannot connect with %s: %s. Check that the nodes reach each other; interface= in "
               "--impi chooses a network",
               atlas_label(relay->atlas, host).text, why);
}

/* LAM knows a caller by its address, so that must be the one advertised. */
static void dial(struct gathering *gathering, uint32_t host)
{
    const struct relay *relay = gathering->relay;
    struct net_address address = {.port = (uint16_t)relay->atlas->hosts[host].port};
    char source[sizeof(address.host)];
    struct error err;

    atlas_format_address(&relay->atlas->hosts[host].address, address.host, sizeof(address.host));
    atlas_format_address(&relay->self->address, source, sizeof(source));

    int fd =
        net_dial_from(&address, client_of(relay->atlas, host)->is_ours ? nullptr : source, &err);

    if (fd < 0)
        give_up(relay, host, err.text);
    add(gathering, fd, POLLOUT, (struct call){host, .is_outgoing = true});
}

static void answer(struct gathering *gathering)
{
    int fd = accept4(DISPATCH_FD_HOSTS, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        relay_fail(DISPATCH_CAUSE, DISPATCH_NODE,
                   "cannot connect with every host: %m. Raise ulimit -Hn");
    if (fd < 0)
        return;
    while (gathering->count == gathering->capacity) {
        size_t index = gathering->evicted =
            gathering->evicted + 1 < gathering->count ? gathering->evicted + 1 : 1;

        if (!gathering->calls[index].is_outgoing) {
            close(gathering->polls[index].fd);
            forget(gathering, index);
        }
    }
    add(gathering, fd, POLLIN, (struct call){.host = UNKNOWN});
}

static bool speak(const struct relay *relay, int fd, const struct call *call)
{
    uint8_t greeting[GREETING];
    size_t start = call->is_outgoing ? 0 : sizeof(uint32_t);
    size_t end = client_of(relay->atlas, call->host)->is_ours ? GREETING : sizeof(uint32_t);

    memcpy(greeting, &(uint32_t){htobe32(relay->host)}, sizeof(uint32_t));
    memcpy(greeting + sizeof(uint32_t), client_of(relay->atlas, relay->host)->secret, ATLAS_SECRET);
    return start == end ||
           send(fd, greeting + start, end - start, MSG_NOSIGNAL) == (ssize_t)(end - start);
}

static bool is_secret_right(const struct atlas *atlas, const struct call *call)
{
    unsigned difference = 0;

    for (size_t i = 0; i < ATLAS_SECRET; i++)
        difference |=
            call->greeting[sizeof(uint32_t) + i] ^ client_of(atlas, call->host)->secret[i];
    return difference == 0;
}

/* Returns 1 once the host is known, 0 if there is more to come, and -1 to hang up. */
static int hear(const struct relay *relay, int fd, struct call *call)
{
    size_t wanted = call->host == UNKNOWN ? sizeof(uint32_t) : GREETING;
    ssize_t got = recv(fd, call->greeting + call->heard, wanted - call->heard, 0);

    if (got <= 0)
        return got < 0 && errno == EAGAIN ? 0 : -1;
    call->heard += (size_t)got;
    if (call->heard < wanted)
        return 0;
    if (call->host != UNKNOWN)
        return is_secret_right(relay->atlas, call) ? 1 : -1;
    memcpy(&call->host, call->greeting, sizeof(call->host));
    call->host = be32toh(call->host);
    if (call->host <= relay->host || call->host >= relay->atlas->host_count)
        return -1;
    return client_of(relay->atlas, call->host)->is_ours ? 0 : 1;
}

static void attend(struct gathering *gathering, size_t index)
{
    struct relay *relay = gathering->relay;
    struct pollfd *poll = &gathering->polls[index];
    struct call *call = &gathering->calls[index];
    int result = 0;

    if (poll->events == POLLOUT) {
        if (!speak(relay, poll->fd, call))
            give_up(relay, call->host, strerror(errno));
        poll->events = POLLIN;
        call->heard = sizeof(uint32_t);
        result = !client_of(relay->atlas, call->host)->is_ours;
    } else {
        result = hear(relay, poll->fd, call);
    }
    if (result < 0 && call->is_outgoing)
        give_up(relay, call->host, "what answers there does not prove to be it");
    if (result == 0)
        return;
    if (result > 0 && relay->hosts[call->host].socket < 0 &&
        (call->is_outgoing || speak(relay, poll->fd, call))) {
        relay->hosts[call->host].socket = poll->fd;
        relay->open_hosts++;
    } else {
        close(poll->fd);
    }
    forget(gathering, index);
}

void gather_hosts(struct relay *relay)
{
    uint32_t host_count = relay->atlas->host_count;
    size_t capacity = host_count + STRANGERS_MAX;
    struct gathering gathering = {relay, must_allocate(capacity, sizeof(struct pollfd)),
                                  must_allocate(capacity, sizeof(struct call)),
                                  .capacity = capacity};
    uint64_t deadline_us = clock_now_us() + relay->silence_s * 1000000ULL;

    add(&gathering, DISPATCH_FD_HOSTS, POLLIN, (struct call){});
    for (uint32_t host = 0; host < relay->host; host++)
        dial(&gathering, host);
    for (uint64_t now_us = 0;
         relay->open_hosts < host_count - 1 && (now_us = clock_now_us()) < deadline_us;) {
        poll(gathering.polls, gathering.count, (int)((deadline_us - now_us) / 1000 + 1));
        for (size_t index = gathering.count; --index > 0;) {
            if (gathering.polls[index].revents)
                attend(&gathering, index);
        }
        if (gathering.polls[0].revents)
            answer(&gathering);
    }
    for (uint32_t host = 0; host < host_count; host++) {
        if (host != relay->host && relay->hosts[host].socket < 0)
            give_up(relay, host, host < relay->host ? "it does not answer" : "it has not called");
    }
    while (gathering.count > 0)
        close(gathering.polls[--gathering.count].fd);
    free(gathering.polls);
    free(gathering.calls);
}
