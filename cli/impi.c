#include "cli/srig.h"
#include "common/loop.h"
#include "common/text.h"
#include "mpi/impi/address.h"
#include "mpi/impi/startup/server.h"

#include <argp.h>
#include <err.h>
#include <signal.h>
#include <string.h>

enum {
    TIMEOUT_S = 10 * 60,
    SILENCE_S = 2 * 60
};

struct service {
    struct impi_server_terms terms;
    bool wants_no_key;
    uint32_t port;
    struct event_base *base;
    struct impi_server *server;
    int status;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct service *service = state->input;

    if (key == 'n') {
        service->wants_no_key = true;
    } else if (key == 'p') {
        if (text_parse_number(text, 0, UINT16_MAX, &service->port) < 0)
            argp_error(state, "'%s' is not a port", text);
    } else if (key == 't') {
        if (text_parse_duration(text, &service->terms.timeout_s) < 0)
            argp_error(state, "'%s' is not a time; write " TEXT_DURATION_FORMS, text);
    } else if (key == ARGP_KEY_NO_ARGS || (key == ARGP_KEY_ARG && state->arg_num == 0)) {
        if (key == ARGP_KEY_NO_ARGS ||
            text_parse_number(text, 1, IMPI_CLIENTS_MAX, &service->terms.clients) < 0)
            argp_error(state, "give the number of clients, from 1 to %d", IMPI_CLIENTS_MAX);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void on_over(void *arg, const struct error *failure)
{
    struct service *service = arg;

    if (failure)
        warnx("%s", failure->text);
    service->status = failure ? EXIT_FAILURE : EXIT_SUCCESS;
    event_base_loopbreak(service->base);
}

static int open_port(const struct service *service)
{
    struct net_address address;
    struct error trouble;

    if (address_of_host(&address, &trouble) < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);

    int listener =
        net_listen((struct net_ports){(uint16_t)service->port, (uint16_t)service->port}, &trouble);

    if (listener < 0 && service->port)
        err(EXIT_FAILURE, "cannot listen on port %u", service->port);
    if (listener < 0)
        errx(EXIT_FAILURE, "%s", trouble.text);
    printf(strchr(address.host, ':') ? "[%s]:%u\n" : "%s:%u\n", address.host,
           net_local_address(listener).port);
    fflush(stdout);
    return listener;
}

static int serve(int argc, char *argv[])
{
    static const struct argp_option options[] = {
        {"no-key", 'n', nullptr, 0, "Let anyone who can reach the port join", 0},
        {"port", 'p', "PORT", 0, "Listen here, and not on any that is free", 0},
        {"timeout", 't', "TIME", 0, "How long to wait for the clients (10m)", 0},
        {},
    };
    static const struct argp parser = {
        options, parse, "CLIENTS",
        .doc =
            "Print ADDRESS:PORT, and serve one IMPI world there until its clients have finished. "
            "They need the key that is in IMPI_AUTH_KEY."};
    struct service service = {.terms = {.timeout_s = TIMEOUT_S, .silence_s = SILENCE_S}};
    struct error trouble;

    argp_parse(&parser, argc, argv, 0, nullptr, &service);
    if (impi_key_find(service.wants_no_key, &service.terms.key, &trouble) < 0)
        errx(SRIG_EXIT_USAGE, "%s", trouble.text);
    /* A variable that was left over must not open a server that has a key. */
    service.terms.key.allows_none = service.wants_no_key || !service.terms.key.has_key;
    signal(SIGPIPE, SIG_IGN);
    service.base = must_have(event_base_new());
    service.server =
        impi_server_create(service.base, open_port(&service), &service.terms, on_over, &service);
    event_base_dispatch(service.base);
    impi_server_destroy(service.server);
    event_base_free(service.base);
    return service.status;
}

int srig_impi(int argc, char *argv[])
{
    static const struct srig_command commands[] = {
        {"server", serve, "Be the server at which jobs meet"}, {}};

    return srig_dispatch("srig impi", commands, argc, argv);
}
