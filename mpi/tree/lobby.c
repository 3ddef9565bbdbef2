#include "mpi/tree/lobby.h"

#include "common/loop.h"

#include <errno.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STRANGERS_MAX = 64, /* beyond this the oldest caller without a credential is dropped */
    OUT_OF_DESCRIPTORS_PAUSE_MS = 100,
};

struct guest {
    TAILQ_ENTRY(guest) entry;
    struct lobby *lobby;
    struct link *link;
    bool known;
};

TAILQ_HEAD(guests, guest);

struct lobby {
    struct event_base *base;
    const struct auth *auth;
    lobby_handler *handler;
    void *arg;
    struct event *calls; /* nullptr once closed */
    struct event *resume;
    struct guests strangers;
    struct guests known;
    unsigned stranger_count;
};

static void unlist(struct guest *guest)
{
    struct lobby *lobby = guest->lobby;

    TAILQ_REMOVE(guest->known ? &lobby->known : &lobby->strangers, guest, entry);
    if (!guest->known)
        lobby->stranger_count--;
}

static void dismiss(struct guest *guest)
{
    unlist(guest);
    link_destroy(guest->link);
    free(guest);
}

static void on_opened(void *arg, struct link *)
{
    struct guest *guest = arg;

    unlist(guest);
    guest->known = true;
    TAILQ_INSERT_TAIL(&guest->lobby->known, guest, entry);
}

static void on_message(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct guest *guest = arg;

    if (guest->lobby->handler(guest->lobby->arg, link, type, body)) {
        guest->link = nullptr;
        dismiss(guest);
    }
}

static void on_closed(void *arg, struct link *, const char *)
{
    dismiss(arg);
}

/* One caller per pass of the loop, so that each is heard before many more are let in. */
static void on_call(int listener, short, void *arg)
{
    static const struct link_ops ops = {on_opened, on_message, on_closed};
    struct lobby *lobby = arg;
    int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE) {
            event_del(lobby->calls);
            timer_start(lobby->resume, OUT_OF_DESCRIPTORS_PAUSE_MS);
        }
        return;
    }

    struct guest *guest = must_allocate(1, sizeof(*guest));

    guest->lobby = lobby;
    guest->link = link_answer(lobby->base, lobby->auth, fd, &ops, guest);
    TAILQ_INSERT_TAIL(&lobby->strangers, guest, entry);
    if (++lobby->stranger_count > STRANGERS_MAX)
        dismiss(TAILQ_FIRST(&lobby->strangers));
}

static void on_resume(int, short, void *arg)
{
    struct lobby *lobby = arg;

    if (lobby->calls)
        must_succeed(event_add(lobby->calls, nullptr));
}

struct lobby *lobby_create(struct event_base *base, const struct auth *auth, int listener,
                           lobby_handler *handler, void *arg)
{
    struct lobby *lobby = must_allocate(1, sizeof(*lobby));

    *lobby = (struct lobby){.base = base, .auth = auth, .handler = handler, .arg = arg};
    TAILQ_INIT(&lobby->strangers);
    TAILQ_INIT(&lobby->known);
    lobby->calls = watch_readable(base, listener, on_call, lobby);
    lobby->resume = timer_new(base, on_resume, lobby);
    return lobby;
}

void lobby_close(struct lobby *lobby)
{
    /* A process that srun has forked may have the root's socket too. */
    if (lobby->calls)
        shutdown(event_get_fd(lobby->calls), SHUT_RD);
    watch_close(lobby->calls);
    lobby->calls = nullptr;
}

static void dismiss_all(struct guests *guests)
{
    for (struct guest *guest = TAILQ_FIRST(guests), *next = nullptr; guest; guest = next) {
        next = TAILQ_NEXT(guest, entry);
        dismiss(guest);
    }
}

void lobby_destroy(struct lobby *lobby)
{
    if (!lobby)
        return;
    lobby_close(lobby);
    dismiss_all(&lobby->strangers);
    dismiss_all(&lobby->known);
    event_free(lobby->resume);
    free(lobby);
}
