#include "mpi/impi/envoy.h"

#include "common/must.h"
#include "mpi/impi/duct.h"
#include "mpi/impi/startup/rendezvous.h"

struct envoy {
    struct event_base *base;
    struct tree *tree;
    const struct control_setup *setup;
    void (*report)(const struct control_report *report);
    struct labels_host *hosts;
    uint32_t host_count;
    uint32_t finished_count;
    struct rendezvous *rendezvous;
};

static void on_agreed(void *arg, const struct atlas *atlas)
{
    struct envoy *envoy = arg;
    struct buffer *body = buffer_create();

    buffer_put(body, atlas, atlas_size(atlas->host_count, atlas->proc_count));
    tree_send_down(envoy->tree, MESSAGE_IMPI_WORLD, body);
    buffer_release(body);
}

static void on_failed(void *arg, const char *why)
{
    const struct envoy *envoy = arg;

    tree_fail(envoy->tree, FAILURE_CAUSE, 1, "IMPI: %s", why);
}

static void on_notice(void *arg, const char *text)
{
    const struct envoy *envoy = arg;
    struct control_report notice = {.outcome = CONTROL_NOTICE};

    error_set(&notice.message, "IMPI: %s", text);
    envoy->report(&notice);
}

static int compare_hosts(const void *a, const void *b)
{
    uint32_t left = ((const struct labels_host *)a)->ranks[0];
    uint32_t right = ((const struct labels_host *)b)->ranks[0];

    return (left > right) - (left < right);
}

static void set_out(struct envoy *envoy)
{
    static const struct rendezvous_ops ops = {on_agreed, on_failed, on_notice};
    const struct control_site *site = &envoy->setup->site;
    const struct impi_terms *terms = &envoy->setup->impi;
    const struct rendezvous_plan plan = {{terms, envoy->hosts, .host_count = envoy->host_count},
                                         {site->port_low, site->port_high},
                                         terms->has_timeout ? terms->timeout_s
                                                            : site->mpi_timeout_s,
                                         site->node_timeout_s};

    qsort(envoy->hosts, envoy->host_count, sizeof(*envoy->hosts), compare_hosts);
    envoy->rendezvous = rendezvous_start(envoy->base, &plan, &ops, envoy);
}

static bool on_host(void *arg, int link, struct reader *body)
{
    struct envoy *envoy = arg;
    struct roster *roster = tree_roster(envoy->tree);
    const struct roster_seat *seat = roster_find(roster, reader_u32(body));
    uint32_t port = reader_u32(body);
    const uint8_t *address = reader_take(body, sizeof(struct in6_addr));

    if (link == TREE_PARENT || !seat || !reader_finished(body) ||
        envoy->host_count == tree_shape(envoy->tree)->nodes)
        return false;

    const struct roster_node *node = roster_node(roster, seat->node);
    struct labels_host *host = &envoy->hosts[envoy->host_count++];
    size_t size = node->rank_count * sizeof(*node->ranks);

    *host = (struct labels_host){.port = port,
                                 .count = node->rank_count,
                                 .ranks = memcpy(must_allocate(1, size), node->ranks, size)};
    memcpy(&host->address, address, sizeof(host->address));
    if (duct_packet_max(envoy->setup->impi.memory, node->rank_count) < DUCT_PACKET_MIN)
        tree_fail(envoy->tree, FAILURE_CAUSE, 1,
                  "IMPI: memory= is too little for the %u ranks on %s; give 64K for each",
                  node->rank_count, node->name);
    if (envoy->host_count == tree_shape(envoy->tree)->nodes && !tree_is_ending(envoy->tree))
        set_out(envoy);
    return true;
}

static bool on_finished(void *arg, int link, struct reader *body)
{
    struct envoy *envoy = arg;

    if (envoy->rendezvous && ++envoy->finished_count == envoy->host_count)
        rendezvous_finish(envoy->rendezvous);
    return link != TREE_PARENT && reader_finished(body);
}

struct envoy *envoy_create(struct event_base *base, struct tree *tree,
                           const struct control_setup *setup,
                           void (*report)(const struct control_report *report))
{
    struct envoy *envoy = must_allocate(1, sizeof(*envoy));

    *envoy = (struct envoy){base, tree, setup, report,
                            .hosts = must_allocate(tree_shape(tree)->nodes, sizeof(*envoy->hosts))};
    tree_subscribe(tree, MESSAGE_IMPI_HOST, on_host, envoy);
    tree_subscribe(tree, MESSAGE_IMPI_FINISHED, on_finished, envoy);
    return envoy;
}

void envoy_destroy(struct envoy *envoy)
{
    if (!envoy)
        return;
    rendezvous_destroy(envoy->rendezvous);
    for (uint32_t i = 0; i < envoy->host_count; i++)
        free((void *)envoy->hosts[i].ranks);
    free(envoy->hosts);
    free(envoy);
}

void envoy_fail(struct envoy *envoy, const char *why)
{
    if (envoy && envoy->rendezvous)
        rendezvous_fail(envoy->rendezvous, why);
}
