/* What the server's files share: server.c takes requests, and the others carry them out. */
#ifndef RIGGING_PMI_SESSION_H
#define RIGGING_PMI_SESSION_H

#include "mpi/pmi/server.h"
#include "mpi/pmi/store.h"
#include "mpi/pmi/wire.h"

struct session;

enum outcome {
    OUTCOME_REPLY,   /* send the reply as it now stands */
    OUTCOME_SILENT,  /* there is none, or it has been sent */
    OUTCOME_PENDING, /* it comes later, through session_resume_reply */
    OUTCOME_RETRY    /* nothing was done; try again when something has changed */
};

struct command {
    const char *request[2]; /* by version; nullptr if that has none */
    const char *v1_reply;
    enum outcome (*run)(struct session *session);
    void (*hear)(struct session *session, struct letter *answer); /* to the letter that run sent */
};

/* A rank's, through all the programs that it runs. */
struct session {
    struct pmi_server *server;
    uint32_t local;
    struct evbuffer *input;
    bool is_open;
    bool has_fenced;
    bool has_failed;
    bool awaits_attribute;
    struct buffer *puts; /* keys and values since its last fence */
    char *ring_value;
    struct buffer *plan; /* of a spawn whose last command has yet to come */
    uint64_t spawn_count;

    /* The request in hand. */
    const struct command *command;
    bool is_v2;
    bool is_pending;
    char thread[32];
};

struct pmi_server {
    struct world *world;
    const struct pmi_server_ops *ops;
    void *arg;
    struct session *sessions;
    uint32_t open_count;
    uint32_t ring_count; /* local ranks that have entered it */
    struct store store;
    char *mapping; /* nullptr until a rank asks; "" if it is too long */
    struct event *resume;
    struct pmi_message request;
    struct pmi_draft reply;
};

/* "" if the request lacks it. */
const char *session_field(const struct session *session, const char *key);

/* A reply has begun, as a success, by the time that a command runs. */
void session_put(struct session *session, const char *key, const char *value);
void session_put_number(struct session *session, const char *key, int64_t value);

/* Make it a refusal instead. The reason has no spaces. */
enum outcome session_refuse(struct session *session, const char *reason);

/* For a pending request: begin its reply, then send it. */
void session_resume_reply(struct session *session);
void session_send(struct session *session, int fd);

/* To the root, from this rank. The command hears the answer, and fills in the reply. */
struct letter session_letter(const struct session *session, enum post_box box,
                             const struct buffer *body);

/* Fail the step, in words that follow "rank 2 on n3 ". */
[[gnu::format(printf, 2, 3)]]
enum outcome session_fail(struct session *session, const char *format, ...);

/* Each list ends with a command that does not run. */
extern const struct command job_commands[];
extern const struct command key_commands[];
extern const struct command name_commands[];
extern const struct command spawn_commands[];

void keys_serve(struct pmi_server *server);
void spawn_serve(struct pmi_server *server);

enum outcome keys_enter(struct session *session, enum pattern_kind kind,
                        const struct buffer *input);
enum outcome ring_enter(struct session *session);
void ring_complete(struct pmi_server *server, struct reader pool);

enum outcome spawn_get_foreign(struct session *session, const char *name, const char *key);

/* An attribute of the job, which a rank can also get as a key. OUTCOME_SILENT if it is not one. */
enum outcome job_reply_attribute(struct session *session, const char *key);

/* The reply to any kind of get. value may be nullptr. */
enum outcome keys_reply_value(struct session *session, const char *value);

#endif
