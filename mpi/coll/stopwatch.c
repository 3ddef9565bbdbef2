#include "mpi/coll/stopwatch.h"

#include "common/clock.h"

#include <sys/param.h>

void stopwatch_mark(struct stopwatch *stopwatch, enum stopwatch_phase phase)
{
    if (!stopwatch || !stopwatch->tree)
        return;
    stopwatch->marks_us[phase] = clock_now_us();
    if (phase == STOPWATCH_EXCHANGED)
        stopwatch_send(stopwatch);
}

void stopwatch_send(struct stopwatch *stopwatch)
{
    if (!stopwatch || !stopwatch->tree)
        return;

    struct buffer *body = buffer_create();
    uint64_t last_us = stopwatch->start_us;

    buffer_put_u32(body, tree_node(stopwatch->tree, TREE_SELF)->ranks[0]);
    for (enum stopwatch_phase phase = 0; phase < STOPWATCH_PHASES; phase++) {
        uint64_t end_us = MAX(last_us, stopwatch->marks_us[phase]);

        buffer_put_u32(body, (uint32_t)MIN(end_us - last_us, UINT32_MAX));
        last_us = end_us;
    }
    tree_send(stopwatch->tree, TREE_PARENT, MESSAGE_TIMES, body);
    buffer_release(body);
    stopwatch->tree = nullptr;
}
