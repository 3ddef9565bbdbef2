#include "mpi/impi/startup/rendezvous.h"

#include "common/loop.h"
#include "common/text.h"
#include "mpi/impi/address.h"
#include "mpi/impi/startup/nameplate.h"
#include "mpi/impi/startup/server.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/random.h>

enum {
    RETRY_MS = 200,
    NOTICE_MS = 5000,
    SERVER_PATIENCE_MS = 5000 /* for one that is given, in case it is just starting */
};

struct rendezvous {
    struct event_base *base;
    struct rendezvous_plan plan;
    const struct impi_terms *terms;
    const struct rendezvous_ops *ops;
    void *arg;
    struct nameplate plate;     /* of the server that is being called, named or not */
    struct impi_server *server; /* if that is our own */
    bool has_plate_up;
    struct delegate *delegate;
    struct error trouble; /* with the last server that was called */
    unsigned tries;
    struct event *step;
    struct event *notice;
    struct event *deadline;
    bool has_finished;
};

static void stop_waiting(struct rendezvous *rendezvous)
{
    event_del(rendezvous->step);
    event_del(rendezvous->notice);
    event_del(rendezvous->deadline);
    if (rendezvous->has_plate_up)
        nameplate_take_down(rendezvous->terms->name, &rendezvous->plate);
    rendezvous->has_plate_up = false;
}

static void on_failed(void *arg, const char *why)
{
    struct rendezvous *rendezvous = arg;

    rendezvous_fail(rendezvous, why);
    rendezvous->ops->failed(rendezvous->arg, why);
}

static void on_agreed(void *arg, const struct atlas *atlas)
{
    struct rendezvous *rendezvous = arg;

    stop_waiting(rendezvous);
    rendezvous->ops->agreed(rendezvous->arg, atlas);
}

static void hang_up(struct rendezvous *rendezvous)
{
    delegate_destroy(rendezvous->delegate);
    impi_server_destroy(rendezvous->server);
    rendezvous->delegate = nullptr;
    rendezvous->server = nullptr;
    rendezvous->has_plate_up = false;
}

static void on_stranded(void *arg, const char *why)
{
    struct rendezvous *rendezvous = arg;
    const struct net_address *server = &rendezvous->plate.server;
    bool is_ours = rendezvous->server;

    error_set(&rendezvous->trouble, "cannot join the server at %s port %u: %s", server->host,
              server->port, why);
    if (rendezvous->terms->name[0])
        nameplate_take_down(rendezvous->terms->name, &rendezvous->plate);
    hang_up(rendezvous);
    if (is_ours)
        TEXT_APPEND(rendezvous->trouble.text, ". Set IMPI_HOST_NAME to an address of this host");
    if (rendezvous->terms->name[0] ? !is_ours
                                   : strstr(why, strerror(ECONNREFUSED)) &&
                                         ++rendezvous->tries < SERVER_PATIENCE_MS / RETRY_MS)
        timer_start(rendezvous->step,
                    rendezvous->terms->name[0] && rendezvous->tries++ == 0 ? 0 : RETRY_MS);
    else
        on_failed(rendezvous, rendezvous->trouble.text);
}

static void call(struct rendezvous *rendezvous, const struct impi_key *key)
{
    static const struct delegate_ops ops = {on_agreed, on_stranded, on_failed};
    const struct delegate_plan plan = {rendezvous->plate.server, *key, rendezvous->plan.silence_s,
                                       rendezvous->plan.labels};
    struct error err;

    rendezvous->delegate = delegate_create(rendezvous->base, &plan, &ops, rendezvous, &err);
    if (!rendezvous->delegate)
        on_stranded(rendezvous, err.text);
}

/* Our delegate hears of it like any other. */
static void on_server_over(void *, const struct error *)
{
}

/* Returns 1, or 0 if another job was quicker. */
static int host(struct rendezvous *rendezvous, struct error *err)
{
    struct nameplate *plate = &rendezvous->plate;
    int listener =
        address_of_host(&plate->server, err) < 0 ? -1 : net_listen(rendezvous->plan.ports, err);

    if (listener < 0)
        return -1;
    plate->server.port = net_local_address(listener).port;
    must_succeed(getentropy(&plate->key, sizeof(plate->key)));

    int result = nameplate_put_up(rendezvous->terms->name, plate, err);
    const struct impi_server_terms terms = {
        rendezvous->terms->clients, {true, false, plate->key}, 0, rendezvous->plan.silence_s, true};

    rendezvous->has_plate_up = result > 0;
    if (result > 0)
        rendezvous->server =
            impi_server_create(rendezvous->base, listener, &terms, on_server_over, nullptr);
    else
        close(listener);
    return result;
}

/* Two jobs that clear a dead one's plate at once may take down each other's. */
static int mind_plate(struct rendezvous *rendezvous, struct error *err)
{
    struct nameplate there;
    int result = nameplate_read(rendezvous->terms->name, &there, err);

    if (result == 0)
        return nameplate_put_up(rendezvous->terms->name, &rendezvous->plate, err);
    if (result > 0 && there.key != rendezvous->plate.key)
        hang_up(rendezvous);
    return result;
}

static int seek_name(struct rendezvous *rendezvous, struct error *err)
{
    timer_start(rendezvous->step, RETRY_MS);
    if (rendezvous->delegate)
        return rendezvous->has_plate_up && !delegate_is_whole(rendezvous->delegate)
                   ? mind_plate(rendezvous, err)
                   : 0;

    int result = nameplate_read(rendezvous->terms->name, &rendezvous->plate, err);

    if (result == 0)
        result = host(rendezvous, err);
    if (result > 0)
        call(rendezvous, &(struct impi_key){true, false, rendezvous->plate.key});
    return result;
}

static int seek_server(struct rendezvous *rendezvous, struct error *err)
{
    struct impi_key key;

    if (impi_key_find(rendezvous->terms->wants_no_key, &key, err) < 0 ||
        address_resolve(rendezvous->terms->server, &rendezvous->plate.server, err) < 0)
        return -1;
    rendezvous->plate.server.port = (uint16_t)rendezvous->terms->port;
    call(rendezvous, &key);
    return 0;
}

static void on_step(int, short, void *arg)
{
    struct rendezvous *rendezvous = arg;
    struct error err;

    if ((rendezvous->terms->name[0] ? seek_name : seek_server)(rendezvous, &err) < 0)
        on_failed(rendezvous, err.text);
}

static void on_notice(int, short, void *arg)
{
    struct rendezvous *rendezvous = arg;
    char text[160] = "waiting for ";

    delegate_describe_wait(rendezvous->delegate, text + strlen(text), sizeof(text) - strlen(text));
    rendezvous->ops->notice(rendezvous->arg, text);
}

static void on_deadline(int, short, void *arg)
{
    struct rendezvous *rendezvous = arg;
    struct error err;
    char whom[128];

    delegate_describe_wait(rendezvous->delegate, whom, sizeof(whom));
    error_set(&err,
              "timed out after %u s of waiting for %s. Start the jobs closer together, or raise "
              "timeout= in --impi",
              rendezvous->plan.timeout_s, whom);
    if (rendezvous->tries > 1)
        TEXT_APPEND(err.text, " (earlier: %s)", rendezvous->trouble.text);
    on_failed(rendezvous, err.text);
}

struct rendezvous *rendezvous_start(struct event_base *base, const struct rendezvous_plan *plan,
                                    const struct rendezvous_ops *ops, void *arg)
{
    struct rendezvous *rendezvous = must_allocate(1, sizeof(*rendezvous));

    *rendezvous = (struct rendezvous){base,
                                      *plan,
                                      plan->labels.terms,
                                      ops,
                                      arg,
                                      .step = timer_new(base, on_step, rendezvous),
                                      .notice = timer_new(base, on_notice, rendezvous),
                                      .deadline = timer_new(base, on_deadline, rendezvous)};
    must_succeed(getentropy(rendezvous->plan.labels.secret, ATLAS_SECRET));
    timer_soon(rendezvous->step);
    timer_start(rendezvous->notice, NOTICE_MS);
    if (plan->timeout_s > 0)
        timer_start(rendezvous->deadline, (uint32_t)MIN(plan->timeout_s * 1000ULL, UINT32_MAX));
    return rendezvous;
}

void rendezvous_destroy(struct rendezvous *rendezvous)
{
    if (!rendezvous)
        return;
    if (!rendezvous->has_finished)
        rendezvous_fail(rendezvous, "its step was ended before its ranks had finished");
    hang_up(rendezvous);
    event_free(rendezvous->step);
    event_free(rendezvous->notice);
    event_free(rendezvous->deadline);
    free(rendezvous);
}

void rendezvous_finish(struct rendezvous *rendezvous)
{
    if (rendezvous->delegate && !rendezvous->has_finished)
        delegate_finish(rendezvous->delegate);
    rendezvous->has_finished = true;
}

/* Our own server is told directly, as this process may be about to end. */
void rendezvous_fail(struct rendezvous *rendezvous, const char *why)
{
    stop_waiting(rendezvous);
    if (rendezvous->has_finished)
        return;
    rendezvous->has_finished = true;
    if (rendezvous->delegate)
        delegate_fail(rendezvous->delegate, why);
    if (rendezvous->server)
        impi_server_fail(rendezvous->server, "client %u at %s failed: %s",
                         rendezvous->terms->client, rendezvous->plate.server.host, why);
}
