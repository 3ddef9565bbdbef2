/*
 * IMPI's start-up. Each piece is a party, then the bytes that it sends; with none it hangs up.
 * The first piece decides whom our client talks to: the input, or else our server.
 */
#include "common/must.h"
#include "mpi/impi/startup/command.h"
#include "mpi/impi/startup/delegate.h"
#include "mpi/impi/startup/nameplate.h"
#include "mpi/impi/startup/server.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum party {
    PARTY_CLIENT,
    PARTY_STRANGER,
    PARTY_SERVER,
    PARTY_CLOCK,
    PARTY_NAMEPLATE,
    PARTIES
};

enum {
    KEY = 1234
};

static struct sockaddr_un door;
static socklen_t door_length;
static struct delegate *delegate;

static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    must_succeed(fd);
    return fd;
}

static int open_door(void)
{
    int fd = open_socket();

    door.sun_family = AF_UNIX;
    door_length = sizeof(door);
    must_succeed(bind(fd, (struct sockaddr *)&door, sizeof(sa_family_t)));
    must_succeed(getsockname(fd, (struct sockaddr *)&door, &door_length));
    must_succeed(listen(fd, PARTIES));
    return fd;
}

/* It fails once the server has closed its door, and then so do the writes. */
static int call_server(void)
{
    int fd = open_socket();

    (void)!connect(fd, (struct sockaddr *)&door, door_length);
    return fd;
}

static void on_over(void *, const struct error *failure)
{
    fuzz_succeeds(failure ? -1 : 0, failure);
}

static void on_agreed(void *, const struct atlas *atlas)
{
    assert(atlas_is_sound(atlas, atlas_size(atlas->host_count, atlas->proc_count)));
    for (uint32_t rank = 0; rank < atlas->proc_count; rank++)
        assert(atlas_find(atlas, &atlas_procs(atlas)[rank].identity) == (int)rank);
    delegate_finish(delegate);
}

static void on_failed(void *, const char *why)
{
    assert(why[0] && fuzz_is_printable(why));
    delegate_destroy(delegate);
    delegate = nullptr;
}

static void start_delegate(int fd)
{
    static const struct delegate_ops ops = {on_agreed, on_failed, on_failed};
    static const struct impi_terms terms = {.memory = 1 << 20};
    static const uint32_t ranks[] = {0, 1};
    static const struct labels_host host = {.port = 1024, .count = 2, .ranks = ranks};
    static const struct delegate_plan plan = {
        .key = {true, false, KEY}, .labels = {.terms = &terms, .hosts = &host, .host_count = 1}};
    struct error err;

    fuzz_answer_dial(fd);
    delegate = must_have(delegate_create(loop_base(), &plan, &ops, nullptr, &err));
}

static void try_nameplate(struct reader bytes)
{
    struct nameplate plate;
    struct error err;
    char path[64];

    setenv("HOME", fuzz_scratch(), true);
    must_succeed(nameplate_read("none", &plate, &err));
    snprintf(path, sizeof(path), "%s/.rigging/impi/name", fuzz_scratch());

    FILE *out = must_have(fopen(path, "we"));

    fwrite(bytes.next, 1, bytes.left, out);
    fclose(out);
    assert(nameplate_read("name", &plate, &err) == 1 &&
           strlen(plate.server.host) < sizeof(plate.server.host));
}

void fuzz_one(struct reader input)
{
    static const struct impi_server_terms terms = {2, {true, false, KEY}, .timeout_s = 60};
    struct impi_server *server =
        impi_server_create(loop_base(), open_door(), &terms, on_over, nullptr);
    bool is_server = input.left > 0 && input.next[0] % PARTIES == PARTY_SERVER;
    int fds[PARTY_CLOCK] = {-1, -1, -1};

    start_delegate(is_server ? loop_pair(&fds[PARTY_SERVER]) : call_server());
    for (struct reader piece; fuzz_take(&input, &piece); loop_turn()) {
        enum party party = fuzz_byte(&piece) % PARTIES;

        if (party < PARTY_SERVER && fds[party] < 0)
            fds[party] = call_server();
        if (party < PARTY_CLOCK)
            loop_send(&fds[party], piece);
        else if (party == PARTY_CLOCK)
            loop_hasten();
        else
            try_nameplate(piece);
    }
    delegate_destroy(delegate);
    impi_server_destroy(server);
    for (enum party party = 0; party < PARTY_CLOCK; party++)
        loop_hang_up(&fds[party]);
}

/* A client with one process; from a server, that is the whole world. */
static void sow_labels(enum party party)
{
    static const struct {
        uint32_t zeros;
        uint32_t number;
    } values[LABELS] = {{4, 0},  {0, 1},    {0, 1}, {0, 4096}, {0, 32767}, {0, 0},  {0, 0},
                        {12, 1}, {0, 1024}, {0, 1}, {0, 2},    {0, 4},     {12, 1}, {4, 9}};
    bool has_mask = party == PARTY_SERVER;

    for (enum label label = 0; label < LABELS; label++) {
        sow("buuu", party, COMMAND_COLL, (has_mask ? 12U : 8U) + values[label].zeros,
            label_codes[label]);
        if (has_mask)
            sow("u", 1);
        sow("zu|", values[label].zeros, values[label].number);
    }
    sow("buu|buu.", party, COMMAND_DONE, 0, party, COMMAND_FINI, 0);
}

static void sow_greeting(enum party party, uint32_t key)
{
    sow("buuuuuuuu|", party, COMMAND_AUTH, 4, 1 << AUTH_KEY | 1 << AUTH_OURS, 0, key, COMMAND_IMPI,
        4, 1);
}

void fuzz_sow(void)
{
    sow_greeting(PARTY_CLIENT, KEY);
    sow_labels(PARTY_CLIENT);
    sow_greeting(PARTY_STRANGER, KEY + 1);
    sow_greeting(PARTY_CLIENT, KEY);
    sow("buus|b.", PARTY_CLIENT, COMMAND_FAIL, (int)sizeof("why"), "why", PARTY_CLOCK);
    sow("buuuuuuuuu|", PARTY_SERVER, AUTH_KEY, 0, COMMAND_WAIT, 8, 1, 1, COMMAND_IMPI, 4, 1);
    sow_labels(PARTY_SERVER);
    sow("buuuus.", PARTY_SERVER, AUTH_KEY, 0, COMMAND_FAIL, 1, "");
    sow("bt.", PARTY_NAMEPLATE, "192.0.2.1 1024 1234\n");
}
