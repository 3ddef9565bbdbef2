/*
 * What agents hear from each other, from srig and from strangers. Each piece is a deed, then its
 * bytes. MUNGE is left out: a credential is its payload, as letters.
 */
#include "tests/fuzz/tree.h"
#include "common/must.h"
#include "mpi/agent/muster.h"
#include "mpi/coll/rollcall.h"
#include "mpi/coll/scoreboard.h"
#include "mpi/contain/desk.h"
#include "mpi/contain/overseer.h"
#include "mpi/impi/embassy.h"
#include "mpi/impi/envoy.h"
#include "mpi/tree/join.h"
#include "mpi/tree/mesh.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/loop.h"
#include "tests/fuzz/step.h"

#include <munge.h>
#include <string.h>
#include <unistd.h>

FUZZ_FAKE(munge_encode);
FUZZ_FAKE(munge_decode);
FUZZ_FAKE(evutil_secure_rng_get_bytes);

static const struct auth auth = {"", 0};

static struct parts {
    struct rollcall *rollcall;
    struct scoreboard *scoreboard;
    struct overseer *overseer;
    struct envoy *envoy;
    struct embassy *embassy;
    struct muster musters[2];
    struct join_desk desk;
    struct join *join;
    struct mesh *mesh; /* apart from the step, for a caller that attaches */
    struct link *stranger;
    int caller;
    int callee;
} parts;

munge_err_t fake_munge_encode(char **credential, munge_ctx_t, const void *payload, int length)
{
    const uint8_t *bytes = payload;

    *credential = must_allocate(2 * (size_t)length + 1, 1);
    for (int i = 0; i < 2 * length; i++)
        (*credential)[i] = (char)('@' + (bytes[i / 2] >> i % 2 * 4 & 0xf));
    return EMUNGE_SUCCESS;
}

munge_err_t fake_munge_decode(const char *credential, munge_ctx_t, void **payload, int *length,
                              uid_t *uid, gid_t *)
{
    size_t count = strlen(credential) / 2;
    uint8_t *bytes = must_allocate(count, 1);

    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)((credential[2 * i] & 0xf) | (credential[2 * i + 1] & 0xf) << 4);
    *payload = bytes;
    *length = (int)count;
    *uid = geteuid();
    return count > 0 ? EMUNGE_SUCCESS : EMUNGE_BAD_CRED;
}

void fake_evutil_secure_rng_get_bytes(void *nonce, size_t length)
{
    memset(nonce, 0, length);
}

static void on_report(const struct control_report *report)
{
    assert(report->outcome <= CONTROL_LINE && strlen(report->message.text) < ERROR_TEXT_MAX);
}

static void on_line(const char *line)
{
    assert(!strchr(line, '\n'));
}

static void on_complete(void *world, enum pattern_kind kind, struct buffer *result,
                        const struct span *spans)
{
    assert(kind < PATTERN_KINDS);
    for (uint32_t local = 0; local < ((struct world *)world)->local_count; local++)
        assert(spans[local].start + spans[local].length <= result->length);
}

static void on_stranger_closed(void *, struct link *link, const char *why)
{
    assert(fuzz_is_printable(why));
    link_destroy(link);
    parts.stranger = nullptr;
}

/* As the root agent does. Returns whether the link has a new owner. */
static bool admit(struct link *link, uint32_t type, struct reader *body)
{
    if (type == MESSAGE_ATTACH)
        return mesh_adopt(parts.mesh, link, body);
    if (type == MESSAGE_HELLO)
        return switchboard_adopt(step.hub.switchboard, link, body);
    if (type == MESSAGE_JOIN)
        join_desk_place(&parts.desk, link, body);
    else
        desk_receive(overseer_desk(parts.overseer), link, type, body);
    return type != MESSAGE_JOIN;
}

static void on_first_message(void *, struct link *link, uint32_t type, struct reader *body)
{
    parts.stranger = nullptr;
    if (!admit(link, type, body))
        link_destroy(link);
}

static void call_root(struct reader bytes)
{
    static const struct link_ops ops = {nullptr, on_first_message, on_stranger_closed};

    if (parts.caller < 0) {
        link_destroy(parts.stranger);
        parts.stranger = link_answer(loop_base(), &auth, loop_pair(&parts.caller), &ops, nullptr);
    }
    loop_send(&parts.caller, bytes);
}

static void on_joined(void *, const struct join_terms *terms, struct link *parent)
{
    assert(terms->shape.position < terms->shape.nodes);
    link_destroy(parent);
}

static void on_join_failed(void *, const struct error *err)
{
    assert(err->text[0]);
}

static void answer_node(struct reader bytes)
{
    static const struct join_ops ops = {on_joined, on_join_failed};
    static const struct join_request request = {.nodes = NODES, .ranks = RANKS};

    if (!parts.join) {
        fuzz_answer_dial(loop_pair(&parts.callee));
        parts.join = join_start(loop_base(), &auth, &request, &ops, nullptr);
    }
    loop_send(&parts.callee, bytes);
}

static void deliver(struct reader bytes)
{
    uint32_t position = fuzz_byte(&bytes) % (NODES + 1);
    struct tree *tree = step.grove->nodes[position].tree;
    uint32_t links = shape_child_count(tree_shape(tree)) + (position < NODES);
    int link = (int)(fuzz_byte(&bytes) % links) - (position < NODES);

    tree_receive(tree, link, fuzz_byte(&bytes), &bytes);
}

static void enter(struct reader bytes)
{
    static const uint8_t input[RANKS * UINT8_MAX];
    uint8_t mask = fuzz_byte(&bytes);
    struct pattern_call call = {.kind = fuzz_byte(&bytes) % PATTERN_KINDS};
    uint8_t size = fuzz_byte(&bytes);

    call.root = pattern_has_root(call.kind) ? fuzz_byte(&bytes) % RANKS : 0;
    call.size = pattern_is_aggregate(call.kind) ? 0 : size;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        if (mask >> rank & 1)
            coll_enter(step.nodes[rank % NODES].world.coll, rank / NODES, &call, input,
                       call.size ? pattern_input_length(&call, RANKS, rank) : size);
    }
}

static void obey(struct reader piece)
{
    if (piece.left == 0)
        return;
    switch (fuzz_byte(&piece) % DEEDS) {
    case DEED_DELIVER:
        deliver(piece);
        break;
    case DEED_ENTER:
        enter(piece);
        break;
    case DEED_CALL_ROOT:
        call_root(piece);
        break;
    case DEED_ANSWER_NODE:
        answer_node(piece);
        break;
    default:
        loop_hasten();
    }
}

static void open_parts(void)
{
    static const struct coll_ops ops = {.complete = on_complete};
    static const struct mesh_ops mesh_ops = {step_check_failure, step_ignore, step_ignore};
    struct tree *top = step.nodes[0].world.tree;

    step.setup.report = true;
    step.setup.impi = (struct impi_terms){
        .server = "127.0.0.1", .port = 1, .memory = 1 << 20, .wants_no_key = true};
    parts = (struct parts){
        .rollcall = rollcall_create(loop_base(), step.root),
        .scoreboard = scoreboard_create(step.root, on_line),
        .overseer = overseer_create(loop_base(), &step.setup, -1, on_report),
        .envoy = envoy_create(loop_base(), step.root, &step.setup, on_report),
        .embassy = embassy_create(loop_base(), top, &step.setup, step_ignore, nullptr),
        .mesh = mesh_create(loop_base(), tree_shape(step.root), 3600, &mesh_ops, nullptr),
        .desk.terms.shape.fanout = STEP_FANOUT,
        .caller = -1,
        .callee = -1,
    };
    overseer_open(parts.overseer, step.root);
    muster_open_root(&parts.musters[0], step.root);
    muster_open_node(&parts.musters[1], top, step_ignore, nullptr);
    for (struct step_node *node = step.nodes; node < step.nodes + NODES; node++)
        coll_serve(node->world.coll, 0, PATTERN_KINDS - 1, &ops, &node->world);
}

static void close_parts(void)
{
    struct control_report done = {};

    loop_hang_up(&parts.caller);
    loop_hang_up(&parts.callee);
    step_settle();
    overseer_conclude(parts.overseer, &done);
    overseer_destroy(parts.overseer);
    grove_settle(step.grove);
    link_destroy(parts.stranger);
    mesh_destroy(parts.mesh);
    join_destroy(parts.join);
    join_desk_clear(&parts.desk);
    embassy_destroy(parts.embassy);
    envoy_destroy(parts.envoy);
    scoreboard_destroy(parts.scoreboard);
    rollcall_destroy(parts.rollcall);
}

void fuzz_one(struct reader input)
{
    step_open(NODES, RANKS);
    open_parts();
    for (struct reader piece; fuzz_take(&input, &piece); step_settle())
        obey(piece);
    for (uint32_t i = 0; i < NODES; i++)
        world_layout(&step.nodes[i].world);
    close_parts();
    step_close();
}
