/*
 * MUNGE credentials for a link. Each end proves that it is the step's user. A credential names the
 * step, the dialled port and its sender's side, so it cannot be replayed to another step or agent,
 * or reflected; the answer repeats the caller's nonce. The bytes that follow are not signed.
 */
#ifndef RIGGING_AUTH_H
#define RIGGING_AUTH_H

#include "common/error.h"

#include <stdint.h>

enum {
    AUTH_NONCE_LENGTH = 16
};

enum auth_side {
    AUTH_CALLER,
    AUTH_ANSWERER
};

struct auth {
    const char *munge_socket; /* "" for MUNGE's default */
    uint64_t step_key;        /* tells steps apart; not a secret */
};

struct auth_claim {
    enum auth_side side;
    uint16_t port;
    uint8_t nonce[AUTH_NONCE_LENGTH];
};

/* Returns a credential for the caller to free, or nullptr. */
char *auth_sign(const struct auth *auth, const struct auth_claim *claim, struct error *err);

/* Check a credential against the claim. A caller's nonce is not compared but stored in it. */
int auth_verify(const struct auth *auth, const char *credential, struct auth_claim *claim,
                struct error *err);

#endif
