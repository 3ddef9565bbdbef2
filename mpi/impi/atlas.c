#include "mpi/impi/atlas.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static int compare_places(const void *a, const void *b, void *arg)
{
    const struct atlas_proc *procs = arg;

    return memcmp(&procs[*(const uint32_t *)a].identity, &procs[*(const uint32_t *)b].identity,
                  sizeof(struct identity));
}

int atlas_complete(struct atlas *atlas, struct error *err)
{
    struct atlas_proc *procs = atlas_procs(atlas);
    uint32_t *order = calloc(atlas->proc_count + 1, sizeof(*order));
    uint32_t rank = 0;
    int result = 0;

    if (!order)
        return error_set(err, "out of memory");
    for (uint32_t host = 0; host < atlas->host_count; host++) {
        atlas->hosts[host].first = rank;
        for (uint32_t i = 0; i < atlas->hosts[host].count && rank < atlas->proc_count;
             i++, rank++) {
            procs[rank].host = host;
            order[rank] = rank;
        }
    }
    qsort_r(order, atlas->proc_count, sizeof(*order), compare_places, procs);
    for (uint32_t i = 0; i < atlas->proc_count; i++) {
        procs[i].sorted = order[i];
        if (i > 0 && compare_places(&order[i - 1], &order[i], procs) == 0)
            result = error_set(err, "%s has a process with the address and pid of another",
                               atlas_label(atlas, procs[order[i]].host).text);
    }
    free(order);
    if (result == 0 && !atlas_is_sound(atlas, atlas_size(atlas->host_count, atlas->proc_count)))
        return error_set(err, "the clients' counts of hosts and processes do not add up");
    return result;
}

bool atlas_is_sound(const struct atlas *atlas, size_t size)
{
    uint32_t rank = 0;

    if (size < sizeof(*atlas) || atlas->host_count > ATLAS_HOSTS_MAX ||
        atlas->proc_count > ATLAS_PROCS_MAX ||
        size != atlas_size(atlas->host_count, atlas->proc_count) ||
        atlas->client_count > IMPI_CLIENTS_MAX || atlas->client >= atlas->client_count ||
        atlas->packet == 0 || atlas->packet > INT32_MAX || atlas->ackmark == 0 ||
        atlas->hiwater < atlas->ackmark || atlas->hiwater > INT32_MAX)
        return false;
    for (uint32_t index = 0; index < atlas->host_count; index++) {
        const struct atlas_host *host = &atlas->hosts[index];

        if (host->client >= atlas->client_count || host->first != rank ||
            host->count > atlas->proc_count - rank)
            return false;
        for (; rank < host->first + host->count; rank++) {
            if (atlas_procs(atlas)[rank].host != index ||
                atlas_procs(atlas)[rank].sorted >= atlas->proc_count)
                return false;
        }
    }
    return rank == atlas->proc_count;
}

int atlas_find(const struct atlas *atlas, const struct identity *identity)
{
    const struct atlas_proc *procs = atlas_procs(atlas);

    for (uint32_t low = 0, high = atlas->proc_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        int order = memcmp(identity, &procs[procs[middle].sorted].identity, sizeof(*identity));

        if (order == 0)
            return (int)procs[middle].sorted;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}

/* LAM puts twelve zeros before an IPv4 address. */
void atlas_format_address(const struct in6_addr *address, char *out, size_t size)
{
    if (IN6_IS_ADDR_V4MAPPED(address) || IN6_IS_ADDR_V4COMPAT(address))
        inet_ntop(AF_INET, address->s6_addr + 12, out, (socklen_t)size);
    else
        inet_ntop(AF_INET6, address, out, (socklen_t)size);
}

struct atlas_label atlas_label(const struct atlas *atlas, uint32_t host)
{
    struct atlas_label label;
    char address[INET6_ADDRSTRLEN];

    atlas_format_address(&atlas->hosts[host].address, address, sizeof(address));
    snprintf(label.text, sizeof(label.text), "client %u (host %u at %s)", atlas->hosts[host].client,
             host, address);
    return label;
}
