#include "mpi/tree/auth.h"

#include "common/buffer.h"
#include "common/must.h"
#include "mpi/tree/message.h"

#include <munge.h>
#include <string.h>
#include <unistd.h>

static munge_ctx_t open_munge(const struct auth *auth)
{
    munge_ctx_t munge = must_have(munge_ctx_create());

    if (auth->munge_socket[0])
        munge_ctx_set(munge, MUNGE_OPT_SOCKET, auth->munge_socket);
    return munge;
}

static int munge_failed(munge_ctx_t munge, munge_err_t status, struct error *err)
{
    const char *detail = munge_ctx_strerror(munge);

    return error_set(err, "MUNGE: %s", detail ? detail : munge_strerror(status));
}

/* The nonce comes last. */
static struct buffer *encode_claim(const struct auth *auth, const struct auth_claim *claim)
{
    struct buffer *payload = buffer_create();

    buffer_put_string(payload, "slurm-rigging");
    buffer_put_u32(payload, MESSAGE_PROTOCOL);
    buffer_put_u32(payload, (uint32_t)(auth->step_key >> 32));
    buffer_put_u32(payload, (uint32_t)auth->step_key);
    buffer_put_u32(payload, claim->side);
    buffer_put_u32(payload, claim->port);
    buffer_put(payload, claim->nonce, sizeof(claim->nonce));
    return payload;
}

char *auth_sign(const struct auth *auth, const struct auth_claim *claim, struct error *err)
{
    munge_ctx_t munge = open_munge(auth);
    struct buffer *payload = encode_claim(auth, claim);
    char *credential = nullptr;

    munge_ctx_set(munge, MUNGE_OPT_UID_RESTRICTION, geteuid());
    munge_err_t status = munge_encode(&credential, munge, payload->data, (int)payload->length);
    if (status != EMUNGE_SUCCESS)
        munge_failed(munge, status, err);
    buffer_release(payload);
    munge_ctx_destroy(munge);
    return credential;
}

static int check_payload(const struct auth *auth, const uint8_t *payload, size_t length,
                         struct auth_claim *claim, struct error *err)
{
    if (claim->side == AUTH_CALLER && length >= sizeof(claim->nonce))
        memcpy(claim->nonce, payload + length - sizeof(claim->nonce), sizeof(claim->nonce));

    struct buffer *expected = encode_claim(auth, claim);
    int result = 0;

    if (length != expected->length || memcmp(payload, expected->data, length) != 0)
        result = error_set(err, "the credential is for another step, link or release");
    buffer_release(expected);
    return result;
}

int auth_verify(const struct auth *auth, const char *credential, struct auth_claim *claim,
                struct error *err)
{
    munge_ctx_t munge = open_munge(auth);
    void *payload = nullptr;
    int length = 0;
    uid_t uid = 0;
    int result = 0;
    munge_err_t status = munge_decode(credential, munge, &payload, &length, &uid, nullptr);

    if (status != EMUNGE_SUCCESS)
        result = munge_failed(munge, status, err);
    else if (uid != geteuid())
        result = error_set(err, "user %u does not own the step", uid);
    else
        result = check_payload(auth, payload, (size_t)length, claim, err);
    free(payload);
    munge_ctx_destroy(munge);
    return result;
}
