#include "common/bulletin.h"
#include "common/must.h"
#include "mpi/impi/atlas.h"
#include "mpi/tree/auth.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/step.h"
#include "tests/fuzz/tree.h"

#include <string.h>

enum {
    FROM_PARENT,
    FROM_CHILD,
    LEAF = NODES - 1,
    EVERYONE = (1 << RANKS) - 1,
    OTHER_STEP = 1
};

/* Each of these begins a piece. */
static void to_node(uint32_t position, int link, enum message_type type)
{
    sow("|bbbb", DEED_DELIVER, position, link, type);
}

static void to_root(enum message_type type)
{
    to_node(NODES, 0, type);
}

static void to_box(enum post_box box, uint32_t from_step, uint32_t id)
{
    to_root(MESSAGE_LETTER);
    sow("uuuuuuuu", 0, POST_ROOT, box, from_step, 1, POST_PMIX, id, POST_OK);
}

static void open_link(enum deed deed, enum auth_side side)
{
    struct error err;
    char *credential =
        must_have(auth_sign(&(struct auth){"", 0}, &(struct auth_claim){.side = side}, &err));

    sow("|buus", deed, MESSAGE_CREDENTIAL, (uint32_t)strlen(credential) + 1, credential);
    free(credential);
}

static void sow_collectives(void)
{
    for (enum pattern_kind kind = PATTERN_BCAST; kind <= PATTERN_AGGREGATE; kind++)
        sow("|bbbbb", DEED_ENTER, EVERYONE, kind, 2, 1);
    sow(".bbbb", DEED_ENTER, EVERYONE & ~(1 << LEAF), PATTERN_ALLGATHER, 2);
    to_node(1, FROM_CHILD, MESSAGE_PART);
    sow("uuuuuuut.", PATTERN_ALLGATHER, 0, 2, 0, LEAF, LEAF, 2, "ab");
    sow("bbbb", DEED_ENTER, 1 << LEAF, PATTERN_SCATTER, 2);
    to_node(LEAF, FROM_PARENT, MESSAGE_RESULT);
    sow("uut", LEAF, 2, "ab");
    to_node(0, FROM_CHILD, MESSAGE_LEFT);
    sow("us", 0, "rank 1 left");
    to_root(MESSAGE_STALLED);
    sow("us|b.", 0, "rank 0 waited", DEED_WAIT);
}

static void sow_start_up(void)
{
    const struct atlas atlas = {.client_count = 1, .packet = 1, .ackmark = 1, .hiwater = 1};

    sow("bbbbsuuu", DEED_DELIVER, 0, FROM_CHILD, MESSAGE_NODE, "n9", 0, 1, 1);
    to_node(0, FROM_PARENT, MESSAGE_RELEASE);
    to_root(MESSAGE_FAILURE);
    sow("uus.", FAILURE_CAUSE, 1, "why");
    for (uint32_t node = 0; node < NODES; node++) {
        uint32_t count = node + NODES < RANKS ? 2 : 1;

        to_node(0, FROM_CHILD, MESSAGE_SEAT);
        sow("suuuuuuu", "n", 0, 1, RANKS, count, node, NODES, count);
        to_root(MESSAGE_TIMES);
        sow("uz", node, STOPWATCH_PHASES * 4);
        to_root(MESSAGE_PRESENT);
    }
    sow(".");
    for (uint32_t node = 0; node < NODES; node++) {
        to_root(MESSAGE_IMPI_HOST);
        sow("uuz", node, 1024, 16);
    }
    to_node(0, FROM_PARENT, MESSAGE_IMPI_WORLD);
    sow("m.", &atlas, (int)sizeof(atlas));
    open_link(DEED_CALL_ROOT, AUTH_CALLER);
    sow("uuuusu", MESSAGE_JOIN, 14, NODES, RANKS, "h", 1024);
    sow("|b", DEED_CALL_ROOT);
    open_link(DEED_CALL_ROOT, AUTH_CALLER);
    sow("uuuuuuu", MESSAGE_ATTACH, 4, 0, MESSAGE_BEAT, 0, MESSAGE_GOODBYE, 0);
    open_link(DEED_ANSWER_NODE, AUTH_ANSWERER);
    sow("uuuuzsu.", MESSAGE_PLACE, 38, 1, STEP_FANOUT, 6 * 4, "h", 1024);
}

static void sow_letters(void)
{
    to_box(POST_LOOKUP, 0, 0);
    sow("uus", 1, 5, "name");
    to_box(POST_PUBLISH, 0, 0);
    sow("usut", false, "name", 2, "ab");
    to_box(POST_UNPUBLISH, 0, 0);
    sow("s.", "name");
    open_link(DEED_CALL_ROOT, AUTH_CALLER);
    sow("uuuu", MESSAGE_HELLO, 8, STEP_JOB, OTHER_STEP);
    to_box(POST_LOOKUP, 0, 0);
    sow("uus", 0, 0, "name");
    sow("|buuuuuuuuuu", DEED_CALL_ROOT, MESSAGE_LETTER, 32, 0, POST_ROOT, POST_PEEKED, OTHER_STEP,
        POST_ROOT, POST_NOBODY, 1, POST_MISSING);
    to_box(POST_MEET, 0, 0);
    sow("uuuutuuut|b.", 8, 0, OTHER_STEP, 1, "m", 1, 1, 5, "data", DEED_CALL_ROOT);
    to_box(POST_SPAWN, 0, 0);
    sow("ss", "n1", "atrue");
    to_box(POST_LAUNCHED, OTHER_STEP, 1);
    sow(".");
}

static void sow_bulletin(enum bulletin_kind kind, uint32_t number, const char *text)
{
    to_root(MESSAGE_BULLETIN);
    sow("uuuuus", kind, 1, number, 0, 1, text);
}

static void sow_containment(enum order_verb verb)
{
    static const char row[] = "{\"rank\":1,\"node\":\"n1\",\"wall_s\":1.5,\"read_bytes\":4096}";

    open_link(DEED_CALL_ROOT, AUTH_CALLER);
    sow("uussuuu", MESSAGE_ORDER, 17, "1-1", "", verb, STEP_JOB, 1);
    sow_bulletin(BULLETIN_READY, RANKS, "");
    sow_bulletin(BULLETIN_NOTABLE, 1, "{}\n");
    sow_bulletin(BULLETIN_REPLY, 1, row);
    sow_bulletin(BULLETIN_KILLED, 9, "why");
    sow_bulletin(BULLETIN_FINAL, 9, row);
    sow(".");
}

void fuzz_sow(void)
{
    sow_collectives();
    sow_start_up();
    sow_letters();
    sow_containment(ORDER_STAT);
    sow_containment(ORDER_FOLLOW);
}
