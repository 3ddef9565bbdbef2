/* What a client says of itself under each label, and the world that all the answers make. */
#ifndef RIGGING_IMPI_LABELS_H
#define RIGGING_IMPI_LABELS_H

#include "common/buffer.h"
#include "common/reader.h"
#include "mpi/impi/atlas.h"

/* In this order, and no others: LAM accepts nothing else. */
enum label {
    LABEL_VERSION,
    LABEL_HOSTS,
    LABEL_PROCS,
    LABEL_PACKET,
    LABEL_TAG_LIMIT,
    LABEL_CROSSOVER,
    LABEL_LINEAR_MAX,
    LABEL_HOST_ADDRESS,
    LABEL_HOST_PORT,
    LABEL_HOST_PROCS,
    LABEL_ACKMARK,
    LABEL_HIWATER,
    LABEL_PROC_ADDRESS,
    LABEL_PROC_PID,
    LABELS
};

extern const uint32_t label_codes[LABELS];

struct labels_host {
    struct in6_addr address;
    uint32_t port;
    uint32_t count;
    const uint32_t *ranks; /* Slurm's */
};

/* Zero it, then set all but the atlas. */
struct labels {
    const struct impi_terms *terms;
    const struct labels_host *hosts;
    uint32_t host_count;
    uint32_t client_count;
    uint8_t secret[ATLAS_SECRET];

    struct atlas *atlas; /* grows with the answers; the caller frees it */
    uint32_t hosts_of[IMPI_CLIENTS_MAX];
    uint32_t procs_of[IMPI_CLIENTS_MAX];
};

/* Each needs the answers to those before it. */
void labels_offer(const struct labels *labels, enum label label, struct buffer *out);
int labels_take(struct labels *labels, enum label label, struct reader *answer, struct error *err);

#endif
