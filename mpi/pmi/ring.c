/* PMIX_Ring, which gives each rank the values of its two neighbours. */
#include "common/must.h"
#include "mpi/pmi/session.h"

#include <string.h>

/* Only a node's two ends leave it: its first rank, its count of ranks, and those two values. */
enum outcome ring_enter(struct session *session)
{
    struct pmi_server *server = session->server;
    uint32_t count = server->world->local_count;
    struct buffer *ends = buffer_create();

    free(session->ring_value);
    session->ring_value = must_have(strdup(session_field(session, "ring-left")));
    if (++server->ring_count == count) {
        server->ring_count = 0;
        buffer_put_u32(ends, world_rank(server->world, 0));
        buffer_put_u32(ends, count);
        buffer_put_string(ends, server->sessions[0].ring_value);
        buffer_put_string(ends, server->sessions[count - 1].ring_value);
    }
    keys_enter(session, PATTERN_PMI_RING, ends);
    buffer_release(ends);
    return OUTCOME_PENDING;
}

struct neighbours {
    uint32_t ranks_before;
    const char *left;
    const char *right;
};

/* The ring passes the nodes in the order of their first ranks. Distances wrap round, as it does. */
static struct neighbours find_neighbours(struct reader pool, uint32_t own)
{
    struct neighbours found = {0, "", ""};
    uint32_t nearest_left = UINT32_MAX;
    uint32_t nearest_right = UINT32_MAX;

    while (pool.left > 0 && !pool.overrun) {
        uint32_t first = reader_u32(&pool);
        uint32_t count = reader_u32(&pool);
        const char *first_value = reader_string(&pool);
        const char *last_value = reader_string(&pool);

        found.ranks_before += first < own ? count : 0;
        if (own - first - 1 <= nearest_left) {
            nearest_left = own - first - 1;
            found.left = last_value;
        }
        if (first - own - 1 <= nearest_right) {
            nearest_right = first - own - 1;
            found.right = first_value;
        }
    }
    return found;
}

void ring_complete(struct pmi_server *server, struct reader pool)
{
    const struct neighbours beyond = find_neighbours(pool, world_rank(server->world, 0));
    uint32_t count = server->world->local_count;

    for (struct session *it = server->sessions; it < server->sessions + count; it++) {
        session_resume_reply(it);
        session_put_number(it, "ring-count", beyond.ranks_before + it->local);
        session_put(it, "ring-left", it->local > 0 ? it[-1].ring_value : beyond.left);
        session_put(it, "ring-right", it->local + 1 < count ? it[1].ring_value : beyond.right);
        session_send(it, -1);
    }
}
