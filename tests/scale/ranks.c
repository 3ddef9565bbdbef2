#include "tests/scale/ranks.h"

#include "common/must.h"
#include "mpi/pmgr/wire.h"
#include "mpi/pmi/wire.h"
#include "tests/programs/play.h"

enum {
    MEETING_BYTES = 32 /* from each node: about its seat, which a PMIx_Connect passes round */
};

/* The call that every rank makes. */
static struct pattern_call current;

static void on_poll(struct client *)
{
}

static void on_expect(struct client *, size_t)
{
}

/* Each rank checks the length, and the number that one rank gave. */
static void on_reply(struct client *client, enum pattern_kind kind, struct buffer *result,
                     struct span span)
{
    const struct rank *rank = (struct rank *)client;
    uint32_t own = node_rank(rank->node, (uint32_t)(rank - rank->node->ranks));
    uint32_t sender = kind == PATTERN_BCAST ? current.root : step_ranks() - 1 - own;
    size_t place = span.start + pattern_input_start(&current, step_ranks(), sender);

    step_require(kind == current.kind &&
                     span.length == pattern_output_length(&current, step_ranks(), own) &&
                     (span.length == 0 || memcmp(result->data + place, &sender, 4) == 0),
                 "a collective gave a wrong result");
    step.replies++;
}

static void on_destroy(struct client *client, bool finished)
{
    step_require(finished, "a rank was cut off");
    evbuffer_free(client->input);
}

void ranks_launch(struct node *node, uint32_t local)
{
    static const struct client_ops ops = {nullptr, on_poll, on_expect, on_reply, on_destroy};
    struct rank *rank = &node->ranks[local];
    uint32_t claimed = 0;

    rank->node = node;
    rank->pmgr = (struct client){.ops = &ops, .input = must_have(evbuffer_new())};
    step_require(server_claim(node->pmgr, (int32_t)node_rank(node, local), &claimed) &&
                     claimed == local,
                 "a rank was not known on its node");
    server_open(node->pmgr, local, &rank->pmgr);
    step.replies++;
}

void ranks_call(struct node *node, uint32_t local, const struct pattern_call *call)
{
    struct client *client = &node->ranks[local].pmgr;
    uint32_t own = node_rank(node, local);
    size_t length = pattern_input_length(call, step_ranks(), own);
    int32_t header[WIRE_HEADER_WORDS];

    current = *call;
    evbuffer_add(client->input, header, wire_encode_request(call, length, header));
    for (size_t sent = 0; sent < length; sent += sizeof(own))
        evbuffer_add(client->input, &own, sizeof(own));
    server_input(client);
}

/* The fields are a key and a value in turn, then nullptr. */
static void ask(struct rank *rank, const char *command, const char *const *fields)
{
    static struct pmi_draft draft;

    pmi_wire_begin(&draft, strcmp(command, "init") != 0, command, "");
    for (; fields && *fields; fields += 2)
        pmi_wire_put(&draft, fields[0], fields[1]);
    must_succeed(pmi_wire_end(&draft));
    evbuffer_add(rank->pmi, draft.bytes, draft.length);
}

static struct play_entry far_entry(const struct node *node, uint32_t local)
{
    return play_entry_of((int)(step_ranks() - 1 - node_rank(node, local)), 0);
}

static void on_pmi_reply(void *node, uint32_t local, const char *bytes, size_t length, int)
{
    static struct pmi_message reply;
    char mapping[64];

    step_require(pmi_wire_parse(bytes, length, &reply) > 0 &&
                     strcmp(pmi_wire_field(&reply, "rc"), "0") == 0,
                 "a PMI request was refused");

    const char *command = pmi_wire_field(&reply, "cmd");
    const char *value = pmi_wire_field(&reply, "value");

    if (strcmp(command, "info-getjobattr-response") == 0) {
        snprintf(mapping, sizeof(mapping), "(vector,(0,%u,%u))", step.node_count, step.local_count);
        step_require(value && strcmp(value, mapping) == 0, "the mapping is wrong");
    } else if (strcmp(command, "kvs-get-response") == 0) {
        step_require(value && strcmp(value, far_entry(node, local).value) == 0, "a value is wrong");
        step.replies++;
    }
}

static void on_pmi_taken(void *, uint32_t)
{
}

static void on_fenced(void *, enum pattern_kind, struct buffer *, const struct span *)
{
    step.replies += step.local_count;
}

static void enter_fence(struct node *node, uint32_t local, const struct play_entry *own)
{
    struct buffer *puts = buffer_create();

    buffer_put_string(puts, own->key);
    buffer_put_string(puts, own->value);
    coll_enter(node->world.coll, local, &(struct pattern_call){.kind = PATTERN_PMI_FENCE},
               puts->data, puts->length);
    buffer_release(puts);
}

void ranks_exchange(struct node *node)
{
    for (uint32_t local = 0; local < step.local_count; local++) {
        const struct play_entry own = play_entry_of((int)node_rank(node, local), 0);
        const struct play_entry far = far_entry(node, local);
        struct rank *rank = &node->ranks[local];

        if (!node->pmi) {
            enter_fence(node, local, &own);
            continue;
        }
        rank->pmi = must_have(evbuffer_new());
        ask(rank, "init", (const char *[]){"pmi_version", "2", nullptr});
        ask(rank, "fullinit", nullptr);
        ask(rank, "kvs-put", (const char *[]){"key", own.key, "value", own.value, nullptr});
        ask(rank, "kvs-fence", nullptr);
        ask(rank, "info-getjobattr", (const char *[]){"key", "PMI_process_mapping", nullptr});
        ask(rank, "kvs-get", (const char *[]){"key", far.key, nullptr});
        pmi_server_input(node->pmi, local, rank->pmi);
    }
}

void ranks_meet(struct node *node, uint32_t nodes)
{
    const struct post_address own = {0, node_rank(node, 0)};
    struct buffer *body = buffer_create();

    node->meeting_nodes = nodes;
    buffer_put_bytes(body, &own.step, sizeof(own.step));
    buffer_put_bytes(body, "all", sizeof("all"));
    buffer_put_u32(body, nodes * step.local_count);
    buffer_put_u32(body, step.local_count);
    buffer_put_u32(body, 0);
    memset(buffer_extend(body, MEETING_BYTES), 0, MEETING_BYTES);
    post_send(node->world.post, &(struct letter){{0, POST_ROOT},
                                                 POST_MEET,
                                                 own,
                                                 POST_PMIX,
                                                 node->index,
                                                 POST_OK,
                                                 reader_of(body->data, body->length)});
    buffer_release(body);
}

static bool on_met(void *arg, struct letter *letter)
{
    const struct node *node = arg;

    step.replies++;
    return letter->status == POST_OK && letter->id == node->index &&
           letter->body.left == sizeof(uint32_t) + (size_t)node->meeting_nodes * MEETING_BYTES;
}

void ranks_finish(struct node *node)
{
    for (uint32_t local = 0; local < step.local_count; local++) {
        struct rank *rank = &node->ranks[local];

        evbuffer_add(rank->pmgr.input, &(int32_t){WIRE_CLOSE}, sizeof(int32_t));
        server_input(&rank->pmgr);
        if (rank->pmi) {
            ask(rank, "finalize", nullptr);
            pmi_server_input(node->pmi, local, rank->pmi);
        }
    }
}

void ranks_create(struct node *node, bool is_whole)
{
    static const struct pmi_server_ops pmi_ops = {on_pmi_reply, on_pmi_taken};
    static const struct coll_ops fence_ops = {.complete = on_fenced};

    node->ranks = must_allocate(step.local_count, sizeof(*node->ranks));
    post_subscribe(node->world.post, POST_PMIX, on_met, node);
    if (is_whole)
        node->pmi = pmi_server_create(&node->world, &pmi_ops, node);
    else
        coll_serve(node->world.coll, PATTERN_PMI_FENCE, PATTERN_PMI_FENCE, &fence_ops, nullptr);
}
