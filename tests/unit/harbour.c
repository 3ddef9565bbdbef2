#include "tests/unit/harbour.h"

#include "common/must.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SOCKET_BYTES = 8192 /* so that it often fills */
};

struct harbour harbour;

/* These three are main.c's in the relay. */
void relay_watch(const struct relay *, int, int, uint32_t, enum source, uint32_t)
{
}

void relay_tell(enum dispatch_kind kind, uint32_t subject, uint32_t, const char *format, ...)
{
    relay_fail(kind, subject, "%s", format);
}

void relay_fail(enum dispatch_kind, uint32_t, const char *format, ...)
{
    struct error why;
    va_list args;

    va_start(args, format);
    vsnprintf(why.text, sizeof(why.text), format, args);
    va_end(args);
    harbour.fail(why.text);
    abort();
}

struct identity harbour_identity(uint32_t rank)
{
    return (struct identity){{[23] = (uint8_t)(rank + 1)}};
}

struct rank *harbour_rank(uint32_t rank)
{
    const struct relay *relay = &harbour.relays[atlas_procs(harbour.atlas)[rank].host];

    return &relay->ranks[rank - relay->self->first];
}

void harbour_board(uint32_t rank)
{
    harbour.worlds[harbour.aboard] = world;
    harbour.aboard = rank;
    world = harbour.worlds[rank];
}

void harbour_turn(struct relay *relay)
{
    for (struct rank *rank = relay->ranks; rank < relay->ranks + relay->self->count; rank++) {
        outward_drain(relay, rank);
        flow_catch_up(relay, rank);
    }
    for (uint32_t index = 0; index < relay->atlas->host_count; index++) {
        inward_read(relay, &relay->hosts[index]);
        if (relay->hosts[index].is_blocked)
            outward_flush(relay, &relay->hosts[index]);
    }
    ranks_wake(relay);
    outward_flush_dirty(relay);
}

static struct atlas *chart(const struct atlas *terms)
{
    struct atlas *atlas = must_allocate(1, atlas_size(terms->host_count, terms->proc_count));
    struct error err;

    *atlas = *terms;
    atlas->client_count = 1;
    atlas->tag_limit = INT32_MAX;
    for (uint32_t rank = 0; rank < atlas->proc_count; rank++) {
        atlas->hosts[rank % atlas->host_count].count++;
        atlas_procs(atlas)[rank].identity = harbour_identity(rank);
    }
    must_succeed(atlas_complete(atlas, &err));
    return atlas;
}

static void open_relay(uint32_t self)
{
    const struct atlas *atlas = harbour.atlas;
    struct relay *relay = &harbour.relays[self];

    *relay = (struct relay){.atlas = atlas, .self = &atlas->hosts[self], .host = self};
    relay->hosts = must_allocate(atlas->host_count, sizeof(*relay->hosts));
    for (uint32_t index = 0; index < atlas->host_count; index++) {
        int pair[2] = {-1, -1};

        if (index != self) {
            must_succeed(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
            setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
        }
        harbour.wires[self][index] = pair[1];
        relay->hosts[index] = (struct host){index, pair[0], .stash = buffer_create(),
                                            .acks = buffer_create(), .unsent = buffer_create()};
    }
    ranks_prepare(relay);
    for (uint32_t rank = relay->self->first; rank < relay->self->first + relay->self->count;
         rank++) {
        harbour_rank(rank)->state = RANK_JOINED;
        harbour.worlds[rank] = (struct world){
            .atlas = atlas,
            .duct = harbour_rank(rank)->duct,
            .socket = -1,
            .bell = -1,
            .rank = (int)rank,
            .peers = must_allocate(atlas->proc_count, sizeof(struct peer)),
            .cursor = harbour_rank(rank)->duct.chunks,
        };
    }
}

void harbour_open(const struct atlas *terms, uint32_t relay_count, void (*fail)(const char *why))
{
    harbour = (struct harbour){.atlas = chart(terms), .relay_count = relay_count, .fail = fail};
    for (uint32_t host = 0; host < relay_count; host++)
        open_relay(host);
    world = harbour.worlds[0];
}

static void close_relay(struct relay *relay)
{
    for (struct rank *rank = relay->ranks; rank < relay->ranks + relay->self->count; rank++) {
        harbour_board(relay->self->first + rank->local);
        receive_clear();
        free(world.peers);
        duct_unmap(&rank->duct);
        close(rank->memory);
        buffer_release(rank->creditors);
        free(rank->links);
        free(rank->owed);
    }
    for (struct host *host = relay->hosts; host < relay->hosts + relay->atlas->host_count; host++) {
        if (host->socket >= 0)
            close(host->socket);
        if (host->index != relay->host)
            close(harbour.wires[relay->host][host->index]);
        buffer_release(host->stash);
        buffer_release(host->acks);
        buffer_release(host->unsent);
    }
    free(relay->ranks);
    free(relay->hosts);
}

void harbour_close(void)
{
    for (uint32_t host = 0; host < harbour.relay_count; host++)
        close_relay(&harbour.relays[host]);
    pool_clear();
    free(harbour.atlas);
}
