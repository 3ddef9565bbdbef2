/* The relay's loop. It looks for work for a moment after the last, and then sleeps. */
#include "common/clock.h"
#include "common/local.h"
#include "common/must.h"
#include "common/net.h"
#include "mpi/impi/relay/relay.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EVENTS_MAX = 64,
    STALL_CHECK_MS = 500
};

void relay_watch(const struct relay *relay, int operation, int fd, uint32_t events,
                 enum source source, uint32_t index)
{
    must_succeed(epoll_ctl(relay->epoll, operation, fd,
                           &(struct epoll_event){events, {.u64 = (uint64_t)source << 32 | index}}));
}

[[gnu::format(printf, 2, 0)]]
static void tell(struct dispatch head, const char *format, va_list args)
{
    struct dispatch_news news = {head, {""}};

    vsnprintf(news.why.text, sizeof(news.why.text), format, args);
    local_send(DISPATCH_FD_AGENT, &news, sizeof(head) + strlen(news.why.text), nullptr, 0);
}

void relay_tell(enum dispatch_kind kind, uint32_t subject, uint32_t exit_code, const char *format,
                ...)
{
    va_list args;

    va_start(args, format);
    tell((struct dispatch){kind, subject, exit_code}, format, args);
    va_end(args);
}

/* Were it to exit now, the other hosts might blame this one before they see the cause. */
void relay_fail(enum dispatch_kind kind, uint32_t subject, const char *format, ...)
{
    struct dispatch ignored;
    va_list args;

    va_start(args, format);
    tell((struct dispatch){kind, subject, 1}, format, args);
    va_end(args);
    while (recv(DISPATCH_FD_AGENT, &ignored, sizeof(ignored), 0) > 0)
        continue;
    exit(EXIT_FAILURE);
}

static void announce(enum dispatch_kind kind)
{
    local_send(DISPATCH_FD_AGENT, &(struct dispatch){.kind = kind}, sizeof(struct dispatch),
               nullptr, 0);
}

static void hear_agent(struct relay *relay)
{
    struct dispatch news;

    if (recv(DISPATCH_FD_AGENT, &news, sizeof(news), 0) != sizeof(news))
        exit(EXIT_FAILURE);
    if (news.kind == DISPATCH_EXITED)
        ranks_exited(relay, &relay->ranks[news.subject], (int)news.number);
    else if (relay->ranks[news.subject].state != RANK_JOINED)
        relay_fail(
            DISPATCH_CAUSE, news.subject,
            "starts MPI without the layer that joins the jobs, and would run by itself. Link it "
            "to a shared MPICH or Open MPI and keep LD_PRELOAD, or add mpi=apart to --impi");
}

static bool poll_sources(struct relay *relay, int timeout_ms)
{
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(relay->epoll, events, EVENTS_MAX, timeout_ms);

    for (int i = 0; i < count; i++) {
        uint32_t index = (uint32_t)events[i].data.u64;

        switch ((enum source)(events[i].data.u64 >> 32)) {
        case SOURCE_HOST:
            if (events[i].events != EPOLLOUT)
                inward_read(relay, &relay->hosts[index]);
            if (events[i].events & EPOLLOUT)
                outward_flush(relay, &relay->hosts[index]);
            break;
        case SOURCE_RANK:
            ranks_listen(relay, &relay->ranks[index]);
            break;
        case SOURCE_CALLER:
            ranks_greet(relay, (int)index);
            break;
        case SOURCE_DOOR:
            ranks_accept(relay);
            break;
        case SOURCE_AGENT:
            hear_agent(relay);
            break;
        case SOURCE_BELL: /* it is edge-triggered, and so need not be read */
            break;
        }
    }
    return count > 0;
}

static bool poll_ranks(struct relay *relay)
{
    bool has_worked = false;

    for (struct rank *rank = relay->ranks; rank < relay->ranks + relay->self->count; rank++) {
        has_worked |= outward_drain(relay, rank);
        has_worked |= flow_catch_up(relay, rank);
    }
    return has_worked;
}

static void set_asleep(const struct relay *relay, bool is_asleep)
{
    for (uint32_t local = 0; local < relay->self->count; local++)
        atomic_store_explicit(&relay->ranks[local].duct.board->relay_sleeps, is_asleep,
                              memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

/* With no rank here that waits for the end, another relay of ours need not be waited for. */
static void wind_down(struct relay *relay)
{
    bool is_awaited = false;

    for (uint32_t local = 0; local < relay->self->count; local++)
        is_awaited |= relay->ranks[local].state == RANK_FINALIZED;
    for (struct host *host = relay->hosts; host < relay->hosts + relay->atlas->host_count; host++) {
        bool is_ours = relay->atlas->clients[relay->atlas->hosts[host->index].client].is_ours;

        if (!relay->has_finished)
            outward_finish(relay, host);
        else if (host->socket >= 0 && host->unsent->length == 0 &&
                 (host->has_finished || (is_ours && !is_awaited)))
            outward_close(relay, host);
    }
    if (!relay->has_finished)
        announce(DISPATCH_FINISHED);
    relay->has_finished = true;
}

static void run(struct relay *relay)
{
    uint64_t idle_since_us = 0;
    uint64_t checked_us = 0;

    while (!relay->has_finished || relay->open_hosts > 0) {
        bool has_worked = poll_ranks(relay);

        has_worked |= poll_sources(relay, 0);
        ranks_wake(relay);
        if (relay->finished_ranks == relay->self->count) {
            has_worked |= !relay->has_finished;
            wind_down(relay);
        }
        outward_flush_dirty(relay);

        uint64_t now_us = clock_now_us();

        if (now_us - checked_us > STALL_CHECK_MS * 1000ULL) {
            inward_check_stalls(relay);
            checked_us = now_us;
        }
        if (has_worked)
            idle_since_us = now_us;
        if (now_us - idle_since_us < DUCT_SPIN_US) {
            sched_yield();
        } else if (!relay->has_finished || relay->open_hosts > 0) {
            set_asleep(relay, true);
            if (poll_ranks(relay) ||
                poll_sources(relay, inward_check_stalls(relay) ? STALL_CHECK_MS : -1))
                idle_since_us = clock_now_us();
            set_asleep(relay, false);
        }
    }
}

static void prepare(struct relay *relay)
{
    struct dispatch start;
    struct stat status;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || fstat(DISPATCH_FD_ATLAS, &status) < 0 ||
        recv(DISPATCH_FD_AGENT, &start, sizeof(start), 0) != sizeof(start))
        errx(EXIT_FAILURE, "only rigging-agent runs this");
    *relay = (struct relay){
        mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, DISPATCH_FD_ATLAS, 0),
        .host = start.subject, .silence_s = start.number, .epoll = epoll_create1(EPOLL_CLOEXEC),
        .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (relay->atlas == MAP_FAILED || relay->epoll < 0 || relay->bell < 0)
        relay_fail(DISPATCH_CAUSE, DISPATCH_NODE, "cannot start: %m");
    relay->self = &relay->atlas->hosts[relay->host];
    relay->hosts = must_allocate(relay->atlas->host_count, sizeof(*relay->hosts));
    for (uint32_t index = 0; index < relay->atlas->host_count; index++)
        relay->hosts[index] = (struct host){index, -1, .stash = buffer_create(),
                                            .acks = buffer_create(), .unsent = buffer_create()};
}

int main(void)
{
    static struct relay relay;

    prepare(&relay);
    ranks_prepare(&relay);
    gather_hosts(&relay);
    for (const struct host *host = relay.hosts; host < relay.hosts + relay.atlas->host_count;
         host++) {
        if (host->socket < 0)
            continue;
        net_keep_alive(host->socket, relay.silence_s);
        relay_watch(&relay, EPOLL_CTL_ADD, host->socket, EPOLLIN, SOURCE_HOST, host->index);
    }
    relay_watch(&relay, EPOLL_CTL_ADD, DISPATCH_FD_RANKS, EPOLLIN, SOURCE_DOOR, 0);
    relay_watch(&relay, EPOLL_CTL_ADD, DISPATCH_FD_AGENT, EPOLLIN, SOURCE_AGENT, 0);
    relay_watch(&relay, EPOLL_CTL_ADD, relay.bell, EPOLLIN | EPOLLET, SOURCE_BELL, 0);
    announce(DISPATCH_READY);
    run(&relay);
    announce(DISPATCH_DONE);
    for (struct rank *rank = relay.ranks; rank < relay.ranks + relay.self->count; rank++) {
        atomic_store(&rank->duct.board->is_over, true);
        rank->news = DUCT_FOR_PACKETS;
    }
    ranks_wake(&relay);
    return EXIT_SUCCESS;
}
