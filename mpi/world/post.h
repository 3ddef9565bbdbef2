/* Letters to a rank's node or to a root agent, of this step or another of the job. */
#ifndef RIGGING_POST_H
#define RIGGING_POST_H

#include "mpi/tree/tree.h"

#define POST_ROOT UINT32_MAX

enum post_box {
    POST_NOBODY, /* as an answer's box: none is wanted. Its subscriber gets those for other steps */

    /* At the root. */
    POST_PUBLISH, /* see registry.h */
    POST_LOOKUP,
    POST_UNPUBLISH,
    POST_PEEK,
    POST_PEEKED,
    POST_NEWS,
    POST_MEET,   /* see venue.h */
    POST_SOUGHT, /* answers to POST_SEEK */
    POST_SPAWN,  /* see family.h */
    POST_LAUNCHED,
    POST_FAREWELL,

    /* On a node. */
    POST_PMI,   /* answers, whose id is a local rank */
    POST_PMIX,  /* answers */
    POST_GET,   /* asks for the value of a PMI key */
    POST_FETCH, /* asks for the PMIx data of the rank that it is addressed to */
    POST_SEEK,  /* asks whether that rank is still there */

    POST_BOXES
};

enum post_status {
    POST_OK,
    POST_MISSING,
    POST_DUPLICATE,
    POST_TIMED_OUT,
    POST_FULL
};

struct post_address {
    uint32_t step;
    uint32_t rank; /* or POST_ROOT */
};

struct letter {
    struct post_address to;
    enum post_box box;
    struct post_address from;
    enum post_box answer_box;
    uint32_t id;             /* repeated in the answer */
    enum post_status status; /* of an answer */
    struct reader body;
};

/* The caller releases the buffer. A decoded body is borrowed from the message. */
struct buffer *letter_encode(const struct letter *letter);
bool letter_decode(struct reader *message, struct letter *letter);

struct letter letter_answer(const struct letter *request, enum post_status status,
                            const void *bytes, size_t length);

/* Returns false if the letter is malformed, which fails the step. */
typedef bool post_handler(void *arg, struct letter *letter);

struct post *post_create(struct tree *tree, uint32_t step);
void post_destroy(struct post *post); /* accepts nullptr */

/* At the root, once the nodes are gone: letters for them are refused. */
void post_close_nodes(struct post *post);

void post_subscribe(struct post *post, enum post_box box, post_handler *handler, void *arg);

/* The addressee's node must have been announced. If it is this one, its handler is called now.
 * A request for a node that leaves before it answers is answered POST_MISSING. */
bool post_send(struct post *post, const struct letter *letter);

/* At the root: give one answer to some requests, so that its bytes cross each link only once. */
void post_answer_all(struct post *post, const struct letter *requests, uint32_t count,
                     enum post_status status, struct reader body);

#endif
