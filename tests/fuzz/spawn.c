/* What says which programs run where. Every input is given to every parser. */
#include "common/must.h"
#include "mpi/spawn/hosts.h"
#include "mpi/spawn/plan.h"
#include "mpi/world/layout.h"
#include "spank/application.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum {
    RANKS = 12
};

static int on_host(void *, const char *name, uint32_t slots, struct error *)
{
    assert(name[0] && fuzz_is_printable(name) && slots > 0 && slots <= PLAN_RANKS_MAX);
    return 0;
}

static struct reader reader_in(const struct buffer *buffer)
{
    return reader_of(buffer->data, buffer->length);
}

static void try_plan(struct reader words)
{
    struct buffer *text = plan_to_text(words);
    struct buffer *plan = plan_from_text((const char *)text->data);
    struct buffer *again = plan_to_text(reader_in(plan));
    struct plan_command command;

    assert(strcmp((const char *)text->data, (const char *)again->data) == 0);
    for (const char *variable = nullptr; plan_next_command(&words, &command);) {
        assert(command.count <= PLAN_RANKS_MAX && !plan_find(command.words, PLAN_COUNT));
        while ((variable = plan_next(&command.words, PLAN_VARIABLE_SET)))
            plan_is_steps_own(variable);
    }
    buffer_release(again);
    buffer_release(plan);
    buffer_release(text);
}

static void try_multi_prog(char *text)
{
    for (uint32_t rank = 0; rank < RANKS; rank += 5) {
        const struct application found = application_find(2, (char *[]){(char *)"", text}, rank);

        assert(found.number < found.count);
    }
}

static void try_layout(struct reader seats)
{
    struct layout *layout = layout_decode(seats, RANKS);
    char mapping[48];

    for (uint32_t rank = 0; layout && rank < RANKS; rank++)
        assert(layout->node_of[rank] < layout->node_count);
    if (layout && layout_format_mapping(layout, mapping, sizeof(mapping)))
        assert(mapping[strlen(mapping) - 1] == ')');
    layout_destroy(layout);
}

void fuzz_one(struct reader input)
{
    char *text = fuzz_text(input);
    struct buffer *plan = plan_from_text(text);
    struct error err;

    fuzz_succeeds(hosts_parse(text, true, on_host, nullptr, &err), &err);
    try_plan(input);
    try_plan(reader_in(plan));
    try_multi_prog(text);
    try_layout(input);
    buffer_release(plan);
    free(text);
}

void fuzz_sow(void)
{
    sow("t.", "\xef\xbb\xbfn1 slots=4 max_slots=8 # a comment\r\nn[2-3,5]:2, n7 3\n");
    sow("t.", "# ranks, then programs\n0,2-4 ./a %t \\\n more\n* ./b\n");
    sow("t.", "2:n24:a./a12:eSLURM_JWT=x");
    sow("sssssss.", "c/tmp", "EPATH=/bin", "n4", "a./a", "ePMI_RANK=1", "n2", "Hn1,n2");
    sow("suuuuuuu", "n1", 0, 1, RANKS, RANKS / 2, 0, 2, RANKS / 2);
    sow("suuuuuuu.", "n2", 0, 1, RANKS, RANKS / 2, 1, 2, RANKS / 2);
}
