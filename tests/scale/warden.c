#include "tests/scale/warden.h"

#include "common/bulletin.h"

#include <signal.h>

#define RANK_FIELDS                                                                                \
    "\"job\":1,\"step\":0,\"node\":\"n%u\",\"rank\":%u,\"pid\":%u,\"command\":\"pmgr-play\""

enum {
    FIRST_PID = 1000
};

/* The warden's memory is not the agent's. */
static void tell(const struct node *node, struct bulletin bulletin)
{
    struct host *host = meter_switch(nullptr);
    struct buffer *body = bulletin_encode(&bulletin);

    network_tell(node->warden, body);
    buffer_release(body);
    meter_switch(host);
}

void warden_tell_ready(const struct node *node)
{
    tell(node, (struct bulletin){BULLETIN_READY, .number = step.local_count});
}

static void tell_exit(const struct node *node, uint32_t local)
{
    uint32_t rank = node_rank(node, local);
    char text[512];

    tell(node, (struct bulletin){BULLETIN_EXITED, .rank = local});
    snprintf(text, sizeof(text),
             "{\"time\":\"2027-01-01T00:00:00.000000Z\"," RANK_FIELDS ",\"event\":\"empty\"}\n",
             node->index + 1, rank, FIRST_PID + local);
    tell(node, (struct bulletin){BULLETIN_MILESTONE, .number = 1, .text = text});
    snprintf(text, sizeof(text),
             "{" RANK_FIELDS ",\"state\":\"exited\",\"exit_code\":0,\"limits\":{},"
             "\"wall_s\":1.%06u,\"cpu_user_s\":0.001234,\"cpu_system_s\":0.001234,"
             "\"anon_bytes\":0,\"peak_bytes\":524288,\"peak_anon_bytes\":131072,"
             "\"peak_cache_bytes\":0,\"read_bytes\":4096,\"write_bytes\":0,\"read_ops\":10,"
             "\"write_ops\":0,\"procs_total\":1,\"procs_active\":0,\"procs_peak\":1}",
             node->index + 1, rank, FIRST_PID + local, rank * 7919 % 100000);
    tell(node, (struct bulletin){BULLETIN_FINAL, rank, .text = text});
}

void warden_tell_exits(const struct node *node)
{
    for (uint32_t local = 0; local < step.local_count; local++)
        tell_exit(node, local);
    tell(node, (struct bulletin){.kind = BULLETIN_DONE});
}

void warden_tell_killed(const struct node *node)
{
    char text[96];

    snprintf(text, sizeof(text), "rank %u on n%u: killed at mem=2G", node_rank(node, 0),
             node->index + 1);
    tell(node, (struct bulletin){BULLETIN_KILLED, node_rank(node, 0), text_exit_code(SIGKILL),
                                 .text = text});
}
