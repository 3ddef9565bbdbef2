/* pmix-play STEP...: see play.h. It runs under any PMIx server. */
#include "tests/programs/play.h"

#include <pmix.h>
#include <stdio.h>

#define CALL(call) play_require((call) == PMIX_SUCCESS, #call)

static pmix_proc_t self;
static pmix_proc_t everyone;
static int ranks;
static int round_number;

static int get_number(const pmix_proc_t *proc, const char *key)
{
    pmix_value_t *value = nullptr;
    pmix_status_t status = PMIX_SUCCESS;
    int number = 0;

    play_require(PMIx_Get(proc, key, nullptr, 0, &value) == PMIX_SUCCESS, key);
    PMIX_VALUE_GET_NUMBER(status, value, number, int);
    CALL(status);
    PMIX_VALUE_RELEASE(value);
    return number;
}

static pmix_proc_t proc_of(int rank)
{
    pmix_proc_t proc = self;

    proc.rank = (pmix_rank_t)rank;
    return proc;
}

static pmix_info_t info_of(const char *key, const void *value, pmix_data_type_t type)
{
    pmix_info_t info;

    PMIX_INFO_CONSTRUCT(&info);
    PMIx_Info_load(&info, key, value, type);
    return info;
}

static void do_init(const struct step *step)
{
    CALL(PMIx_Init(&self, nullptr, 0));
    everyone = self;
    everyone.rank = PMIX_RANK_WILDCARD;
    ranks = get_number(&everyone, PMIX_JOB_SIZE);
    play_require((int)self.rank == play_rank(), step->text);
}

static void do_fence(const struct step *)
{
    CALL(PMIx_Fence(nullptr, 0, nullptr, 0));
}

static void put_own(void)
{
    struct play_entry own = play_entry_of((int)self.rank, ++round_number);

    CALL(PMIx_Put(PMIX_GLOBAL, own.key, &(pmix_value_t){PMIX_STRING, {.string = own.value}}));
    CALL(PMIx_Commit());
}

static void check(int rank)
{
    const struct play_entry entry = play_entry_of(rank, round_number);
    const pmix_proc_t proc = proc_of(rank);
    pmix_value_t *value = nullptr;

    play_require(PMIx_Get(&proc, entry.key, nullptr, 0, &value) == PMIX_SUCCESS, entry.key);
    play_require(strcmp(value->data.string, entry.value) == 0, entry.key);
    PMIX_VALUE_RELEASE(value);
}

static void fence_with_data(const pmix_proc_t *procs, size_t count)
{
    const pmix_info_t collect = info_of(PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL);

    CALL(PMIx_Fence(procs, count, &collect, 1));
}

static void do_exchange(const struct step *)
{
    put_own();
    fence_with_data(&everyone, 1);
    for (int rank = 0; rank < ranks; rank++)
        check(rank);
}

static void do_put(const struct step *)
{
    put_own();
}

static void do_fetch(const struct step *)
{
    for (int rank = 0; rank < ranks; rank++)
        check(rank);
}

/* Each rank meets the one that is half the world away. */
static void do_pairs(const struct step *)
{
    int half = ranks / 2;
    const pmix_proc_t pair[] = {proc_of((int)self.rank % half),
                                proc_of((int)self.rank % half + half)};

    put_own();
    fence_with_data(pair, 2);
    check((int)pair[0].rank);
    check((int)pair[1].rank);
    CALL(PMIx_Connect(pair, 2, nullptr, 0));
    CALL(PMIx_Disconnect(pair, 2, nullptr, 0));
}

static void do_group(const struct step *step)
{
    const pmix_info_t wish = info_of(PMIX_GROUP_ASSIGN_CONTEXT_ID, &(bool){true}, PMIX_BOOL);
    pmix_info_t *results = nullptr;
    size_t count = 0;

    CALL(PMIx_Group_construct("all", &everyone, 1, &wish, 1, &results, &count));
    play_require(count > 0, step->text);
    CALL(PMIx_Group_destruct("all", nullptr, 0));
}

static void do_names(const struct step *step)
{
    const pmix_info_t name = info_of("ocean", &(double){2.5}, PMIX_DOUBLE);
    const pmix_info_t wait[] = {info_of(PMIX_WAIT, &(int){0}, PMIX_INT),
                                info_of(PMIX_TIMEOUT, &(int){step->a}, PMIX_INT)};
    pmix_pdata_t found = {.key = "ocean"};

    if ((int)self.rank == ranks - 1) {
        play_sleep_ms(100);
        CALL(PMIx_Publish(&name, 1));
        play_require(PMIx_Publish(&name, 1) == PMIX_ERR_DUPLICATE_KEY, step->text);
    }
    CALL(PMIx_Lookup(&found, 1, wait, 1));
    play_require(found.value.data.dval == 2.5 && (int)found.proc.rank == ranks - 1, step->text);
    do_fence(step);
    if ((int)self.rank == ranks - 1)
        CALL(PMIx_Unpublish(nullptr, nullptr, 0));
    do_fence(step);
    play_require(PMIx_Lookup(&found, 1, nullptr, 0) == PMIX_ERR_NOT_FOUND, step->text);
    play_require(step->a == 0 || PMIx_Lookup(&found, 1, wait, 2) == PMIX_ERR_TIMEOUT, step->text);
}

static void do_abort(const struct step *step)
{
    PMIx_Abort(step->a, "out of luck", nullptr, 0);
}

static void do_finalize(const struct step *)
{
    CALL(PMIx_Finalize(nullptr, 0));
}

static void do_say(const struct step *)
{
    play_say((int)self.rank, ranks, get_number(&self, PMIX_APPNUM));
}

int main(int, char *argv[])
{
    static const struct verb verbs[] = {
        {"init", do_init},         {"fence", do_fence}, {"exchange", do_exchange},
        {"put", do_put},           {"fetch", do_fetch}, {"pairs", do_pairs},
        {"group", do_group},       {"names", do_names}, {"abort", do_abort},
        {"finalize", do_finalize}, {"say", do_say},     {},
    };

    return play_all(argv + 1, verbs);
}
