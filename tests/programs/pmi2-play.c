/* pmi2-play STEP...: see play.h. It runs on Slurm's libpmi2 and on ours. */
#include "common/clock.h"
#include "tests/programs/play.h"

#include <inttypes.h>
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL(call) play_require((call) == PMI2_SUCCESS, #call)

static int rank;
static int ranks;
static int application;
static int spawned;
static int round_number;
static char value[PMI2_MAX_VALLEN];

static void do_init(const struct step *step)
{
    CALL(PMI2_Init(&spawned, &ranks, &rank, &application));
    play_require(!spawned == !getenv("PMI_SPAWNED") && rank == play_rank(), step->text);
}

static void do_fence(const struct step *)
{
    CALL(PMI2_KVS_Fence());
}

static bool has_value(const char *key, const char *expected)
{
    int length = 0;

    return PMI2_KVS_Get(nullptr, PMI2_ID_NULL, key, value, sizeof(value), &length) ==
               PMI2_SUCCESS &&
           strcmp(value, expected) == 0 && length == (int)strlen(expected);
}

/* Publish 64 bytes under each of A keys, then read and check every rank's. */
static void do_exchange(const struct step *step)
{
    int first = round_number;

    do {
        const struct play_entry own = play_entry_of(rank, round_number++);

        CALL(PMI2_KVS_Put(own.key, own.value));
    } while (round_number < first + step->a);
    CALL(PMI2_KVS_Fence());
    for (int round = first; round < round_number; round++) {
        for (int other = 0; other < ranks; other++) {
            const struct play_entry entry = play_entry_of(other, round);

            play_require(has_value(entry.key, entry.value), step->text);
        }
    }
}

static void do_oddities(const struct step *step)
{
    static const char odd[] = ";a=b;; c\n;";
    int length = 0;

    if (rank == ranks - 1)
        CALL(PMI2_KVS_Put("odd", "first"));
    CALL(PMI2_KVS_Fence());
    if (rank == 0) {
        CALL(PMI2_KVS_Put("odd", odd));
        CALL(PMI2_KVS_Put("own", "unfenced"));
        play_require(has_value("own", "unfenced"), step->text);
    } else {
        play_sleep_ms(20);
        play_require(has_value("odd", "first"), step->text);
    }
    CALL(PMI2_KVS_Fence());
    play_require(has_value("odd", odd) && !has_value("absent", ""), step->text);
    CALL(PMI2_KVS_Get(nullptr, 0, "odd", value, 4, &length));
    play_require(length < 0, step->text);
}

static void do_ring(const struct step *)
{
    char left[64];
    char right[64];
    int place = -1;
    int count = 0;

    snprintf(value, sizeof(value), "%d", rank);
    CALL(PMIX_Ring(value, &place, &count, left, right, sizeof(left)));
    printf("ring %d of %d: %s %d %s\n", place, count, left, rank, right);
}

static void do_attributes(const struct step *step)
{
    char leader[16];
    int locals[64];
    int count = 0;
    int found = 0;

    CALL(PMI2_Info_GetNodeAttrIntArray("localRanks", locals, 64, &count, &found));
    play_require(found, step->text);
    snprintf(leader, sizeof(leader), "%d", locals[count - 1]);
    if (rank == locals[count - 1]) {
        play_sleep_ms(50);
        CALL(PMI2_Info_PutNodeAttr("leader", leader));
    }
    CALL(PMI2_Info_GetNodeAttr("leader", value, sizeof(value), &found, true));
    play_require(found && strcmp(value, leader) == 0, step->text);
    CALL(PMI2_Info_GetJobAttr("absent", value, sizeof(value), &found));
    play_require(!found, step->text);
    CALL(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof(value), &found));
    CALL(PMI2_Info_GetJobAttrIntArray("universeSize", locals, 1, &count, &found));
    printf("mapping %s universe %d\n", value, locals[0]);
}

static void do_names(const struct step *step)
{
    if (rank == 0) {
        CALL(PMI2_Nameserv_publish("ocean", nullptr, "port 7"));
        play_require(PMI2_Nameserv_publish("ocean", nullptr, "8") != PMI2_SUCCESS, step->text);
    }
    CALL(PMI2_KVS_Fence());
    CALL(PMI2_Nameserv_lookup("ocean", nullptr, value, sizeof(value)));
    play_require(strcmp(value, "port 7") == 0, step->text);
    CALL(PMI2_KVS_Fence());
    if (rank == 0)
        CALL(PMI2_Nameserv_unpublish("ocean", nullptr));
    CALL(PMI2_KVS_Fence());
    play_require(PMI2_Nameserv_lookup("ocean", nullptr, value, sizeof(value)) != PMI2_SUCCESS,
                 step->text);
}

static void spawn(int count, int step_count, const char **steps, char job[64])
{
    const struct MPID_Info gift = {.key = (char *)"gift", .value = (char *)"socks"};
    int errors[256];

    CALL(PMI2_Job_Spawn(1, (const char *[]){"pmi2-play"}, &step_count, &steps, &count, &(int){0},
                        (const struct MPID_Info *[]){nullptr}, 1,
                        (const struct MPID_Info *[]){&gift}, job, 64, errors));
}

/* The children find the key that was put for them, and this rank reads one of theirs. */
static void do_spawn(const struct step *step)
{
    const struct play_entry expected = play_entry_of(0, 0);
    char job[64];
    int length = 0;

    spawn(step->a, 6,
          (const char *[]){"init", "unwrap", "exchange", "say", "sleep=500", "finalize"}, job);
    CALL(PMI2_Job_Connect(job, nullptr));
    while (PMI2_KVS_Get(job, 0, expected.key, value, sizeof(value), &length) != PMI2_SUCCESS)
        play_sleep_ms(20);
    play_require(strcmp(value, expected.value) == 0, step->text);
    CALL(PMI2_Job_Disconnect(job));
}

/* Ask another step of the job for a key that it lacks. */
static void do_peek(const struct step *step)
{
    char job[64];
    int length = 0;

    CALL(PMI2_Job_GetId(job, sizeof(job)));
    snprintf(strchr(job, '@'), 16, "@%d", step->a + 1);
    play_require(PMI2_KVS_Get(job, 0, "absent", value, sizeof(value), &length) != PMI2_SUCCESS,
                 step->text);
}

static void do_spawn_to_start(const struct step *step)
{
    spawn(step->a, 4, (const char *[]){"clock", "init", "fence", "finalize"}, value);
}

static void do_spawn_to_meet(const struct step *step)
{
    spawn(step->a, 5, (const char *[]){"init", "unwrap", "exchange", "clock", "finalize"}, value);
}

static void do_clock(const struct step *)
{
    dprintf(STDOUT_FILENO, "%" PRIu64 "\n", clock_read_us(CLOCK_REALTIME));
}

static void do_unwrap(const struct step *step)
{
    play_require(spawned && has_value("gift", "socks"), step->text);
}

static void do_abort(const struct step *step)
{
    PMI2_Abort(step->a, "out of luck");
}

static void do_finalize(const struct step *)
{
    CALL(PMI2_Finalize());
}

static void do_say(const struct step *)
{
    play_say(rank, ranks, application);
}

int main(int, char *argv[])
{
    static const struct verb verbs[] = {
        {"init", do_init},
        {"fence", do_fence},
        {"exchange", do_exchange},
        {"oddities", do_oddities},
        {"ring", do_ring},
        {"attributes", do_attributes},
        {"peek", do_peek},
        {"names", do_names},
        {"spawn", do_spawn},
        {"unwrap", do_unwrap},
        {"spawn-to-start", do_spawn_to_start},
        {"spawn-to-meet", do_spawn_to_meet},
        {"clock", do_clock},
        {"abort", do_abort},
        {"finalize", do_finalize},
        {"say", do_say},
        {},
    };

    return play_all(argv + 1, verbs);
}
