/*
 * libpmi, as Slurm's pmi.h declares it. Its lengths are Slurm's too, as programs size buffers by
 * them. A further key-value space is a prefix on the keys of the job's own.
 */
#include "mpi/pmi/client/caller.h"
#include "mpi/pmi/wire.h"

#include <argz.h>
#include <slurm/pmi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE_MARK '\x1f'

enum {
    NAME_SIZE = 128,
    KEY_SIZE = 120,
    VALUE_SIZE = 1024,
};

struct full_key {
    char text[PMI_WIRE_KEY_MAX];
};

static char own_space[NAME_SIZE];
static uint32_t iteration;
static char *destroyed; /* an argz of names */
static size_t destroyed_size;

static int result_of(int status)
{
    if (status == 0)
        return PMI_SUCCESS;
    return caller_identity()->is_open ? PMI_FAIL : PMI_ERR_INIT;
}

static int give_number(int *out, int value)
{
    if (!out)
        return PMI_ERR_INVALID_ARG;
    *out = value;
    return caller_identity()->is_open ? PMI_SUCCESS : PMI_ERR_INIT;
}

static int give_length(int *out, int value)
{
    return give_number(out, value) == PMI_ERR_INVALID_ARG ? PMI_ERR_INVALID_ARG : PMI_SUCCESS;
}

static int give_text(char *out, int size, const char *text)
{
    if (!out || size <= 0)
        return PMI_ERR_INVALID_ARG;
    return snprintf(out, (size_t)size, "%s", text) < size ? result_of(text[0] ? 0 : -1)
                                                          : PMI_ERR_INVALID_LENGTH;
}

int PMI_Init(int *spawned)
{
    if (!spawned)
        return PMI_ERR_INVALID_ARG;
    if (caller_open() < 0 || caller_get_job_name(&(struct caller_value){
                                 .text = own_space, .size = sizeof(own_space)}) < 0)
        return PMI_FAIL;
    return give_number(spawned, caller_identity()->is_spawned);
}

int PMI_Initialized(PMI_BOOL *initialized)
{
    return give_length(initialized, caller_identity()->is_open);
}

int PMI_Finalize(void)
{
    return caller_identity()->is_open && caller_close() < 0 ? PMI_FAIL : PMI_SUCCESS;
}

int PMI_Abort(int exit_code, const char error_msg[])
{
    caller_abort(exit_code, error_msg);
}

int PMI_Get_size(int *size)
{
    return give_number(size, caller_identity()->size);
}

int PMI_Get_rank(int *rank)
{
    return give_number(rank, caller_identity()->rank);
}

int PMI_Get_appnum(int *appnum)
{
    return give_number(appnum, caller_identity()->application);
}

int PMI_Get_universe_size(int *size)
{
    char text[16] = "";
    int universe = caller_identity()->size;

    caller_get_attribute("universeSize",
                         &(struct caller_value){.text = text, .size = sizeof(text)});
    caller_parse_numbers(text, &universe, 1);
    return give_number(size, universe);
}

static int get_local_numbers(const char *key, int *numbers, int room)
{
    struct caller_value value = {.text = calloc(1, PMI_WIRE_MAX), .size = PMI_WIRE_MAX};
    int status = value.text && numbers && caller_get_on_node(key, false, &value) == 0 &&
                         caller_parse_numbers(value.text, numbers, room) > 0
                     ? 0
                     : -1;

    free(value.text);
    return numbers ? result_of(status) : PMI_ERR_INVALID_ARG;
}

int PMI_Get_clique_size(int *size)
{
    return get_local_numbers("localRanksCount", size, 1);
}

int PMI_Get_clique_ranks(int ranks[], int length)
{
    int size = 0;

    if (PMI_Get_clique_size(&size) == PMI_SUCCESS && length < size)
        return PMI_ERR_INVALID_LENGTH;
    return get_local_numbers("localRanks", ranks, length);
}

int PMI_Publish_name(const char service_name[], const char port[])
{
    if (!service_name || !port)
        return PMI_ERR_INVALID_ARG;
    return result_of(caller_ask("name-publish", CALLER_LIST("name", service_name, "port", port),
                                nullptr, nullptr));
}

int PMI_Unpublish_name(const char service_name[])
{
    if (!service_name)
        return PMI_ERR_INVALID_ARG;
    return result_of(
        caller_ask("name-unpublish", CALLER_LIST("name", service_name), nullptr, nullptr));
}

/* The call has no size. This is the smallest MPI_MAX_PORT_NAME. */
int PMI_Lookup_name(const char service_name[], char port[])
{
    struct caller_value value = {.text = port, .size = 256};

    if (!service_name || !port)
        return PMI_ERR_INVALID_ARG;
    if (caller_ask("name-lookup", CALLER_LIST("name", service_name), CALLER_LIST("value"), &value) <
        0)
        return result_of(-1);
    return value.length < value.size ? PMI_SUCCESS : PMI_ERR_INVALID_LENGTH;
}

int PMI_Get_id(char id_str[], int length)
{
    return give_text(id_str, length, own_space);
}

int PMI_Get_kvs_domain_id(char id_str[], int length)
{
    return give_text(id_str, length, own_space);
}

int PMI_KVS_Get_my_name(char kvsname[], int length)
{
    return give_text(kvsname, length, own_space);
}

int PMI_Get_id_length_max(int *length)
{
    return give_length(length, NAME_SIZE);
}

int PMI_KVS_Get_name_length_max(int *length)
{
    return give_length(length, NAME_SIZE);
}

int PMI_KVS_Get_key_length_max(int *length)
{
    return give_length(length, KEY_SIZE);
}

int PMI_KVS_Get_value_length_max(int *length)
{
    return give_length(length, VALUE_SIZE);
}

int PMI_Barrier(void)
{
    return result_of(caller_fence());
}

int PMI_KVS_Create(char kvsname[], int length)
{
    static atomic_uint created;
    char name[NAME_SIZE];

    snprintf(name, sizeof(name), "%.96s.%d.%u", own_space, caller_identity()->rank, ++created);
    return give_text(kvsname, length, name);
}

/* This process can no longer use it. Its keys go when the step does. */
int PMI_KVS_Destroy(const char kvsname[])
{
    if (!kvsname)
        return PMI_ERR_INVALID_ARG;
    return argz_add(&destroyed, &destroyed_size, kvsname) == 0 ? PMI_SUCCESS : PMI_ERR_NOMEM;
}

static bool is_destroyed(const char *space)
{
    const char *name = nullptr;

    while ((name = argz_next(destroyed, destroyed_size, name)) && strcmp(name, space) != 0)
        continue;
    return name;
}

int PMI_KVS_Commit(const char kvsname[])
{
    return kvsname ? PMI_SUCCESS : PMI_ERR_INVALID_ARG;
}

static int make_key(const char *space, const char *key, struct full_key *full)
{
    if (!space || strlen(space) >= NAME_SIZE || is_destroyed(space))
        return PMI_ERR_INVALID_KVS;
    if (!key || strlen(key) > KEY_SIZE)
        return PMI_ERR_INVALID_KEY;
    if (strcmp(space, own_space) == 0)
        memcpy(full->text, key, strlen(key) + 1);
    else
        snprintf(full->text, sizeof(full->text), "%c%s%c%s", SPACE_MARK, space, SPACE_MARK, key);
    return PMI_SUCCESS;
}

int PMI_KVS_Put(const char kvsname[], const char key[], const char value[])
{
    struct full_key full;
    int result = make_key(kvsname, key, &full);

    if (!value || strlen(value) >= PMI_WIRE_VALUE_MAX)
        return PMI_ERR_INVALID_VAL;
    return result == PMI_SUCCESS ? result_of(caller_put(STORE_STEP, full.text, value)) : result;
}

int PMI_KVS_Get(const char kvsname[], const char key[], char value[], int length)
{
    struct caller_value found = {.text = value, .size = (size_t)length};
    struct full_key full;
    int result = make_key(kvsname, key, &full);

    if (!value || length <= 0)
        return PMI_ERR_INVALID_VAL;
    if (result != PMI_SUCCESS)
        return result;
    if (caller_get(nullptr, full.text, &found) < 0)
        return result_of(-1);
    if (!found.is_found)
        return PMI_ERR_INVALID_KEY;
    return found.length < found.size ? PMI_SUCCESS : PMI_ERR_INVALID_LENGTH;
}

int PMI_KVS_Iter_next(const char kvsname[], char key[], int key_len, char val[], int val_len)
{
    struct caller_value name = {.text = key, .size = (size_t)key_len};
    struct caller_value value = {.text = val, .size = (size_t)val_len};
    struct full_key prefix;
    int result = make_key(kvsname, "", &prefix);

    if (!key || !val || key_len <= 0 || val_len <= 0)
        return PMI_ERR_INVALID_ARG;
    do {
        if (result == PMI_SUCCESS)
            result = result_of(caller_iterate(prefix.text, &iteration, &name, &value));
    } while (result == PMI_SUCCESS && key[0] == SPACE_MARK);
    if (result == PMI_SUCCESS && name.length >= name.size)
        return PMI_ERR_INVALID_KEY_LENGTH;
    return result == PMI_SUCCESS && value.length >= value.size ? PMI_ERR_INVALID_VAL_LENGTH
                                                               : result;
}

int PMI_KVS_Iter_first(const char kvsname[], char key[], int key_len, char val[], int val_len)
{
    iteration = 0;
    return PMI_KVS_Iter_next(kvsname, key, key_len, val, val_len);
}

static void put_pairs(const char *key_field, const char *value_field, const PMI_keyval_t *pairs,
                      int count)
{
    for (int i = 0; i < count; i++) {
        caller_spawn_add(key_field, i, pairs[i].key);
        caller_spawn_add(value_field, i, pairs[i].val);
    }
}

int PMI_Spawn_multiple(int count, const char *cmds[], const char **argvs[], const int maxprocs[],
                       const int info_keyval_sizesp[], const PMI_keyval_t *info_keyval_vectors[],
                       int preput_keyval_size, const PMI_keyval_t preput_keyval_vector[],
                       int errors[])
{
    int ranks = 0;

    caller_spawn_begin(count, preput_keyval_size);
    put_pairs("ppkey", "ppval", preput_keyval_vector, preput_keyval_size);
    for (int command = 0; command < count; ranks += maxprocs[command++]) {
        const char **argv = argvs ? argvs[command] : nullptr;
        int infos = info_keyval_sizesp ? info_keyval_sizesp[command] : 0;
        int argc = 0;

        while (argv && argv[argc])
            argc++;
        caller_spawn_add("subcmd", -1, cmds[command]);
        caller_spawn_add_count("maxprocs", maxprocs[command]);
        caller_spawn_add_count("argc", argc);
        for (int i = 0; i < argc; i++)
            caller_spawn_add("argv", i, argv[i]);
        caller_spawn_add_count("infokeycount", infos);
        put_pairs("infokey", "infoval", infos ? info_keyval_vectors[command] : nullptr, infos);
    }
    return result_of(caller_spawn_finish(&(struct caller_value){}, errors, ranks));
}

/* These four are for a launcher's own options in a program's arguments. There are none. */

int PMI_Parse_option(int num_args, char *args[], int *num_parsed, PMI_keyval_t **keyvalp, int *size)
{
    if (num_args <= 0 || !args || !num_parsed)
        return PMI_ERR_INVALID_ARGS;
    *num_parsed = 0;
    return PMI_Args_to_keyval(&num_args, nullptr, keyvalp, size);
}

int PMI_Args_to_keyval(int *, char *((*)[]), PMI_keyval_t **keyvalp, int *size)
{
    if (!keyvalp)
        return PMI_ERR_INVALID_KEYVALP;
    *keyvalp = nullptr;
    return give_length(size, 0);
}

int PMI_Free_keyvals(PMI_keyval_t keyvalp[], int size)
{
    return keyvalp || size != 0 ? PMI_ERR_INVALID_ARG : PMI_SUCCESS;
}

int PMI_Get_options(char *str, int *length)
{
    if (!str || !length || *length < 1)
        return PMI_ERR_INVALID_ARG;
    str[0] = '\0';
    return give_length(length, 1);
}
