/*
 * Containment's inputs: what /proc says of a job's processes, orders and bulletins, and the rows
 * that srig shows. Every input is given to every parser.
 */
#include "cli/rows.h"
#include "cli/srig.h"
#include "common/must.h"
#include "common/process.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <string.h>

enum {
    OPENS_MAX = 8 /* as every process is its own ancestor here */
};

FUZZ_FAKE(openat);
FUZZ_FAKE(fopen);
FUZZ_FAKE(errand_run);
typeof(fopen) real_fopen __asm__("__real_fopen");

static const char *proc_file;
static unsigned opens;
static const char *rows;

int fake_openat(int, const char *, int flags, ...)
{
    assert((flags & O_ACCMODE) == O_RDONLY);
    return opens++ < OPENS_MAX ? open(proc_file, flags) : -1;
}

FILE *fake_fopen(const char *path, const char *mode)
{
    if (!proc_file)
        return real_fopen(path, mode);
    return opens++ < OPENS_MAX ? real_fopen(proc_file, mode) : nullptr;
}

int fake_errand_run(struct errand *errand, const struct argp *, int, char *[])
{
    json_t *list = must_have(json_array());

    errand->target.ranks = "0,2-3";
    json_array_append_new(list, json_loads(rows, 0, nullptr));
    if (errand->on_events)
        errand->on_events(errand, rows);
    else
        rows_show(list, errand);
    json_decref(list);
    return 0;
}

static void on_process(void *, pid_t pid)
{
    assert(pid > 0);
}

static void try_proc(void)
{
    struct process_status status;
    struct cgroup_place place;
    struct cgroup_text text;

    opens = 0;
    if (process_read_status(1, &status) == 0)
        assert(strlen(status.command) < sizeof(status.command));
    if (cgroup_find(1, "memory", &place) == 0 || cgroup_find(1, CGROUP_V2, &place) == 0)
        assert(place.path[0] == '.' && strlen(place.path) < sizeof(place.path));
    process_read_file(1, "status", &text);
    cgroup_field(&text, "anon");
    cgroup_for_each_process(AT_FDCWD, on_process, nullptr);
    process_tree_maps(1, "/libmpi");
}

static void check_same(struct buffer *encoded, struct reader input)
{
    assert(encoded->length == input.left && memcmp(encoded->data, input.next, input.left) == 0);
    buffer_release(encoded);
}

static void try_messages(struct reader input)
{
    struct bulletin bulletin;
    struct order order;
    struct reader body = input;

    if (order_decode(&body, &order))
        check_same(order_encode(&order), input);
    body = input;
    if (!bulletin_decode(&body, &bulletin))
        return;
    check_same(bulletin_encode(&bulletin), input);
    assert(fuzz_is_printable(bulletin_format_time(bulletin.time_us).text));
}

void fuzz_one(struct reader input)
{
    char *text = fuzz_text(input);

    proc_file = fuzz_file(input);
    try_proc();
    proc_file = nullptr;
    try_messages(input);
    json_decref(must_have(table_string(text)));
    rows = text;
    srig_ps(0, nullptr);
    srig_stat(0, nullptr);
    srig_events(0, nullptr);
    free(text);
}

void fuzz_sow(void)
{
    sow("t.", "7 (a) b) S 1 7 7 0 -1 4194560 1 0 0 0 2 3 0 0 20 0 1 0 99 1000 25 0\n");
    sow("t.", "4:cpu,memory:/slurm/job_1\n0::/system.slice/job_1/step_0/slurm\n");
    sow("t.", "7 8 \nfile 1\nanon 4096\n7f00-7f10 r-xp 0 08:01 5 /lib/libmpi.so.12\n");
    sow("ssuuu.", "0,4-7", "mem=1G", ORDER_LIMIT, 1, 0);
    sow("uuuuus.", BULLETIN_KILLED, 1, 9, 1, 1, "why");
    sow("t.", "{\"rank\":2,\"node\":\"n1\",\"error\":\"no\",\"wall_s\":1.5,\"read_bytes\":4096,"
              "\"processes\":[{\"pid\":7,\"ppid\":1,\"state\":\"S\",\"command\":\"a\"},"
              "{\"pid\":8,\"ppid\":7,\"cpu_s\":0.5,\"rss_bytes\":1,\"command\":\"b\"}]}\n");
}
