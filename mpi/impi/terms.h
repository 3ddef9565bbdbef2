/* What a user writes after --impi=. Safe in a process that is not ours. */
#ifndef RIGGING_IMPI_TERMS_H
#define RIGGING_IMPI_TERMS_H

#include "common/error.h"

#include <stdint.h>

enum {
    IMPI_CLIENTS_MAX = 32
};

struct impi_terms {
    char name[65];    /* one of these two is "" */
    char server[256]; /* a host */
    uint32_t port;
    uint32_t client;
    uint32_t clients; /* 0 if the server is to say */
    bool has_timeout;
    uint32_t timeout_s; /* 0 for unlimited */
    uint64_t memory;
    char interface[16];
    bool wants_no_key;
    bool leaves_mpi_alone;

    /* 0 unless the user has chosen. */
    uint32_t packet;
    uint32_t ackmark;
    uint32_t hiwater;
};

/* Who may call a server, or how to call one. */
struct impi_key {
    bool has_key;
    bool allows_none;
    uint64_t key;
};

int impi_terms_parse(const char *text, struct impi_terms *terms, struct error *err);

/* From IMPI_AUTH_KEY and IMPI_AUTH_NONE. Fails if there is neither, unless no key is wanted. */
int impi_key_find(bool wants_no_key, struct impi_key *key, struct error *err);

#endif
