/* libpmi2, as Slurm's pmi2.h declares it. */
#include "mpi/pmi/client/caller.h"
#include "mpi/pmi/wire.h"

#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>

static int result_of(int status)
{
    if (status == 0)
        return PMI2_SUCCESS;
    return caller_identity()->is_open ? PMI2_ERR_OTHER : PMI2_ERR_INIT;
}

static struct caller_value room(char *text, int size)
{
    return (struct caller_value){.text = text, .size = size > 0 ? (size_t)size : 0};
}

int PMI2_Init(int *spawned, int *size, int *rank, int *appnum)
{
    const struct caller_identity *identity = caller_identity();

    if (caller_open() < 0)
        return PMI2_ERR_INIT;
    *spawned = identity->is_spawned;
    *size = identity->size;
    *rank = identity->rank;
    *appnum = identity->application;
    return PMI2_SUCCESS;
}

int PMI2_Finalize(void)
{
    return caller_identity()->is_open && caller_close() < 0 ? PMI2_ERR_OTHER : PMI2_SUCCESS;
}

int PMI2_Initialized(void)
{
    return caller_identity()->is_open;
}

int PMI2_Abort(int flag, const char msg[])
{
    caller_abort(flag, msg);
}

int PMI2_Job_Spawn(int count, const char *cmds[], int argcs[], const char **argvs[],
                   const int maxprocs[], const int info_keyval_sizes[],
                   const struct MPID_Info *info_keyval_vectors[], int preput_keyval_size,
                   const struct MPID_Info *preput_keyval_vector[], char jobId[], int jobIdSize,
                   int errors[])
{
    struct caller_value job = room(jobId, jobId ? jobIdSize : 0);
    int ranks = 0;

    caller_spawn_begin(count, preput_keyval_size);
    for (int i = 0; i < preput_keyval_size; i++) {
        caller_spawn_add("ppkey", i, preput_keyval_vector[i]->key);
        caller_spawn_add("ppval", i, preput_keyval_vector[i]->value);
    }
    for (int command = 0; command < count; ranks += maxprocs[command++]) {
        int infos = info_keyval_sizes ? info_keyval_sizes[command] : 0;

        caller_spawn_add("subcmd", -1, cmds[command]);
        caller_spawn_add_count("maxprocs", maxprocs[command]);
        caller_spawn_add_count("argc", argcs[command]);
        for (int i = 0; i < argcs[command]; i++)
            caller_spawn_add("argv", i, argvs[command][i]);
        caller_spawn_add_count("infokeycount", infos);
        for (int i = 0; i < infos; i++) {
            caller_spawn_add("infokey", i, info_keyval_vectors[command][i].key);
            caller_spawn_add("infoval", i, info_keyval_vectors[command][i].value);
        }
    }
    return result_of(caller_spawn_finish(&job, errors, ranks));
}

int PMI2_Job_GetId(char jobid[], int jobid_size)
{
    struct caller_value value = room(jobid, jobid_size);

    return result_of(caller_get_job_name(&value));
}

int PMI2_Job_GetRank(int *rank)
{
    *rank = caller_identity()->rank;
    return PMI2_SUCCESS;
}

/* The header says "on the node", but programs know Slurm's answer. */
int PMI2_Info_GetSize(int *size)
{
    *size = caller_identity()->size;
    return PMI2_SUCCESS;
}

int PMI2_Job_Connect(const char jobid[], PMI2_Connect_comm_t *)
{
    return result_of(caller_ask("job-connect", CALLER_LIST("jobid", jobid), nullptr, nullptr));
}

int PMI2_Job_Disconnect(const char jobid[])
{
    return result_of(caller_ask("job-disconnect", CALLER_LIST("jobid", jobid), nullptr, nullptr));
}

int PMIX_Ring(const char value[], int *rank, int *ranks, char left[], char right[], int maxvalue)
{
    char place[16] = "0";
    struct caller_value values[] = {room(place, sizeof(place)), room(left, maxvalue),
                                    room(right, maxvalue)};
    int status = 0;

    *ranks = caller_identity()->size;
    if (*ranks == 1) {
        snprintf(left, values[1].size, "%s", value);
        snprintf(right, values[2].size, "%s", value);
    } else {
        status = caller_ask("ring",
                            CALLER_LIST("ring-count", "1", "ring-left", value, "ring-right", value),
                            CALLER_LIST("ring-count", "ring-left", "ring-right"), values);
    }
    caller_parse_numbers(place, rank, 1);
    return result_of(status);
}

int PMI2_KVS_Put(const char key[], const char value[])
{
    return result_of(caller_put(STORE_STEP, key, value));
}

int PMI2_KVS_Fence(void)
{
    return result_of(caller_fence());
}

int PMI2_KVS_Get(const char *jobid, int, const char key[], char value[], int maxvalue, int *vallen)
{
    struct caller_value found = room(value, maxvalue);

    if (caller_get(jobid, key, &found) < 0 || !found.is_found)
        return result_of(-1);
    *vallen = found.length < found.size ? (int)found.length : -(int)found.length;
    return PMI2_SUCCESS;
}

int PMI2_Info_PutNodeAttr(const char name[], const char value[])
{
    return result_of(caller_put(STORE_NODE, name, value));
}

int PMI2_Info_GetNodeAttr(const char name[], char value[], int valuelen, int *found, int waitfor)
{
    struct caller_value result = room(value, valuelen);
    int status = caller_get_on_node(name, waitfor, &result);

    *found = result.is_found;
    return result_of(status);
}

int PMI2_Info_GetJobAttr(const char name[], char value[], int valuelen, int *found)
{
    struct caller_value result = room(value, valuelen);
    int status = caller_get_attribute(name, &result);

    *found = result.is_found;
    return result_of(status);
}

static int get_numbers(bool on_node, const char *name, int *array, int length, int *count,
                       int *found)
{
    char *text = calloc(1, PMI_WIRE_MAX);

    if (!text)
        return PMI2_ERR_NOMEM;

    int result = on_node ? PMI2_Info_GetNodeAttr(name, text, PMI_WIRE_MAX, found, 0)
                         : PMI2_Info_GetJobAttr(name, text, PMI_WIRE_MAX, found);

    *count = caller_parse_numbers(text, array, length);
    free(text);
    return result;
}

int PMI2_Info_GetNodeAttrIntArray(const char name[], int array[], int arraylen, int *outlen,
                                  int *found)
{
    return get_numbers(true, name, array, arraylen, outlen, found);
}

int PMI2_Info_GetJobAttrIntArray(const char name[], int array[], int arraylen, int *outlen,
                                 int *found)
{
    return get_numbers(false, name, array, arraylen, outlen, found);
}

int PMI2_Nameserv_publish(const char service_name[], const struct MPID_Info *, const char port[])
{
    return result_of(caller_ask(
        "name-publish", CALLER_LIST("name", service_name, "port", port, "infokeycount", "0"),
        nullptr, nullptr));
}

int PMI2_Nameserv_lookup(const char service_name[], const struct MPID_Info *, char port[],
                         int portLen)
{
    struct caller_value value = room(port, portLen);

    return result_of(caller_ask("name-lookup",
                                CALLER_LIST("name", service_name, "infokeycount", "0"),
                                CALLER_LIST("value"), &value));
}

int PMI2_Nameserv_unpublish(const char service_name[], const struct MPID_Info *)
{
    return result_of(caller_ask("name-unpublish",
                                CALLER_LIST("name", service_name, "infokeycount", "0"), nullptr,
                                nullptr));
}
