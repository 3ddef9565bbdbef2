/*
 * The receiving half of flow control; the sending half is in the ranks' library. A packet is
 * acknowledged on arrival, which LAM needs, unless its rank lags: then the windows to that rank,
 * and to no other, close until it has caught up.
 */
#include "mpi/impi/relay/relay.h"

void flow_acknowledged(const struct relay *relay, struct rank *rank, uint32_t destination)
{
    atomic_fetch_add_explicit(&rank->duct.board->acked[destination], relay->atlas->ackmark,
                              memory_order_release);
    rank->news = rank->news ? rank->news : DUCT_FOR_ROOM;
}

static void settle(struct relay *relay, struct rank *rank, uint32_t source)
{
    const struct atlas_proc *procs = atlas_procs(relay->atlas);
    uint32_t self = relay->self->first + rank->local;

    for (; rank->owed[source] >= relay->atlas->ackmark;
         rank->owed[source] -= relay->atlas->ackmark) {
        if (procs[source].host == relay->host)
            flow_acknowledged(relay, &relay->ranks[source - relay->self->first], self);
        else
            outward_acknowledge(relay, &relay->hosts[procs[source].host],
                                &(struct packet){htobe32(PACKET_PROTOACK), 0, procs[self].identity,
                                                 .destination = procs[source].identity});
    }
}

void flow_arrived(struct relay *relay, struct rank *rank, uint32_t source, uint32_t payload)
{
    const struct atlas *atlas = relay->atlas;
    uint32_t before = rank->owed[source];

    if (before >= atlas->hiwater)
        relay_fail(DISPATCH_CAUSE, rank->local, "is sent more than hiwater allows by %s",
                   atlas_label(atlas, atlas_procs(atlas)[source].host).text);
    rank->owed[source] += packet_weight(payload, atlas->is_all_ours);
    if (rank->owed[source] < atlas->ackmark || before >= atlas->ackmark)
        return;
    if (!inbox_lags(relay, rank)) {
        settle(relay, rank, source);
        return;
    }
    buffer_put(rank->creditors, &source, sizeof(source));
    atomic_store(&rank->duct.board->relay_awaits_jump, true);
}

bool flow_catch_up(struct relay *relay, struct rank *rank)
{
    const uint32_t *sources = (const uint32_t *)rank->creditors->data;

    if (rank->creditors->length == 0 || inbox_lags(relay, rank))
        return false;
    for (size_t i = 0; i < rank->creditors->length / sizeof(*sources); i++)
        settle(relay, rank, sources[i]);
    rank->creditors->length = 0;
    atomic_store(&rank->duct.board->relay_awaits_jump, false);
    return true;
}
