#include "mpi/pmi/client/caller.h"

#include "common/local.h"
#include "common/text.h"
#include "mpi/pmi/wire.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    struct caller_identity identity;
    int fd; /* -1 with no launcher */
    struct store store;
    char job[PMI_WIRE_NAME_MAX]; /* "" until it is needed */
    struct pmi_draft draft;
    struct pmi_message reply;
    size_t unsent; /* quiet puts wait for the next request */
    char output[PMI_WIRE_MAX];
    char input[PMI_WIRE_MAX];
} self;

static void lock(void)
{
    pthread_mutex_lock(&self.lock);
}

static int unlock(int result)
{
    pthread_mutex_unlock(&self.lock);
    return result;
}

const struct caller_identity *caller_identity(void)
{
    return &self.identity;
}

static int flush(void)
{
    ssize_t sent = 0;
    size_t length = self.unsent;

    self.unsent = 0;
    for (size_t at = 0; at < length; at += (size_t)sent) {
        sent = TEMP_FAILURE_RETRY(send(self.fd, self.output + at, length - at, MSG_NOSIGNAL));
        if (sent < 0)
            return -1;
    }
    return 0;
}

static int queue_draft(void)
{
    if (pmi_wire_end(&self.draft) < 0 ||
        (self.draft.length > sizeof(self.output) - self.unsent && flush() < 0))
        return -1;
    memcpy(self.output + self.unsent, self.draft.bytes, self.draft.length);
    self.unsent += self.draft.length;
    return 0;
}

/* A field whose value is nullptr is left out. */
static int queue(bool is_v2, const char *command, const char *const *fields)
{
    pmi_wire_begin(&self.draft, is_v2, command, "");
    for (; fields && fields[0]; fields += 2) {
        if (fields[1])
            pmi_wire_put(&self.draft, fields[0], fields[1]);
    }
    return queue_draft();
}

static int await_reply(void)
{
    ssize_t parsed = 0;

    if (flush() < 0)
        return -1;
    for (size_t held = 0; (parsed = pmi_wire_parse(self.input, held, &self.reply)) == 0;) {
        int store = -1;
        ssize_t length =
            local_receive(self.fd, self.input + held, sizeof(self.input) - held, &store, 1, 0);

        if (length <= 0)
            return -1;
        if (store >= 0)
            store_open(&self.store, store);
        held += (size_t)length;
    }

    const char *result = parsed > 0 ? pmi_wire_field(&self.reply, "rc") : nullptr;

    return result && strcmp(result, "0") == 0 ? 0 : -1;
}

static int give(const char *text, struct caller_value *value)
{
    value->is_found = text;
    value->length = text ? strlen(text) : 0;
    if (text && value->size > 0)
        *(char *)mempcpy(value->text, text, MIN(value->length, value->size - 1)) = '\0';
    return 0;
}

static int ask(const char *command, const char *const *fields, const char *const *keys,
               struct caller_value *values)
{
    if (!self.identity.is_open || self.fd < 0 || queue(true, command, fields) < 0 ||
        await_reply() < 0)
        return -1;
    for (size_t i = 0; keys && keys[i]; i++)
        give(pmi_wire_field(&self.reply, keys[i]), &values[i]);
    return 0;
}

int caller_ask(const char *command, const char *const *fields, const char *const *keys,
               struct caller_value *values)
{
    lock();
    return unlock(ask(command, fields, keys, values));
}

static bool is_alone(void)
{
    return self.identity.is_open && self.fd < 0;
}

static int number_in(const char *text, int otherwise)
{
    return text ? (int)strtol(text, nullptr, 10) : otherwise;
}

static int open_alone(void)
{
    if (number_in(getenv("SLURM_STEP_NUM_TASKS"), 1) > 1) {
        fputs("rigging: this step offers no PMI; start it with srun --mpi=auto\n", stderr);
        return -1;
    }
    self.identity = (struct caller_identity){.is_open = store_create(&self.store) == 0, .size = 1};
    snprintf(self.job, sizeof(self.job), "alone.%d", getpid());
    return self.identity.is_open ? 0 : -1;
}

static int open_session(void)
{
    self.fd = number_in(getenv("PMI_FD"), -1);
    if (self.fd < 0)
        return open_alone();
    if (queue(false, "init", CALLER_LIST("pmi_version", "2", "pmi_subversion", "0", "store", "1")) <
            0 ||
        await_reply() < 0 ||
        queue(true, "fullinit",
              CALLER_LIST("pmijobid", getenv("PMI_JOBID"), "pmirank", getenv("PMI_RANK"),
                          "threaded", "FALSE")) < 0 ||
        await_reply() < 0)
        return -1;
    self.identity = (struct caller_identity){
        .is_open = true,
        .is_spawned = pmi_wire_field(&self.reply, "spawner-jobid"),
        .rank = number_in(pmi_wire_field(&self.reply, "rank"), 0),
        .size = number_in(pmi_wire_field(&self.reply, "size"), 1),
        .application = number_in(pmi_wire_field(&self.reply, "appnum"), 0),
    };
    return 0;
}

int caller_open(void)
{
    lock();
    return unlock(self.identity.is_open ? 0 : open_session());
}

int caller_close(void)
{
    lock();

    int result = is_alone() ? 0 : ask("finalize", nullptr, nullptr, nullptr);

    self.identity.is_open = false;
    store_close(&self.store);
    return unlock(result);
}

/* Without the lock, which a thread that waits in a fence holds. */
void caller_abort(int code, const char *message)
{
    static struct pmi_draft draft;
    char line[1024];

    snprintf(line, sizeof(line), "%s", message ? message : "");
    pmi_wire_begin(&draft, true, "abort", "");
    pmi_wire_put(&draft, "isworld", "TRUE");
    pmi_wire_put_number(&draft, "exitcode", code);
    pmi_wire_put(&draft, "msg", line);
    pmi_wire_end(&draft);
    if (!self.identity.is_open || local_send(self.fd, draft.bytes, draft.length, nullptr, 0) < 0)
        fprintf(stderr, "%s\n", line);
    exit(code);
}

int caller_put(enum store_shelf shelf, const char *key, const char *value)
{
    if (!key || !key[0] || !value || strlen(key) >= PMI_WIRE_KEY_MAX ||
        strlen(value) >= PMI_WIRE_VALUE_MAX)
        return -1;
    lock();
    if (is_alone())
        return unlock(store_put(&self.store, shelf, key, value));
    if (shelf == STORE_STEP && self.store.bytes)
        return unlock(
            queue(true, "kvs-put", CALLER_LIST("key", key, "value", value, "quiet", "1")));
    return unlock(ask(shelf == STORE_STEP ? "kvs-put" : "info-putnodeattr",
                      CALLER_LIST("key", key, "value", value), nullptr, nullptr));
}

int caller_fence(void)
{
    return is_alone() ? 0 : caller_ask("kvs-fence", nullptr, nullptr, nullptr);
}

static int learn_job_name(void)
{
    return self.job[0] ? 0
                       : ask("job-getid", nullptr, CALLER_LIST("jobid"),
                             &(struct caller_value){.text = self.job, .size = sizeof(self.job)});
}

int caller_get_job_name(struct caller_value *value)
{
    lock();
    return unlock(learn_job_name() < 0 ? -1 : give(self.job, value));
}

/* What the agent would say to a world of one. */
static const char *attribute_alone(const char *key)
{
    if (strcmp(key, "PMI_process_mapping") == 0)
        return "(vector,(0,1,1))";
    if (strcmp(key, "localRanks") == 0)
        return "0";
    return strcmp(key, "universeSize") == 0 || strcmp(key, "localRanksCount") == 0 ? "1" : nullptr;
}

/* A miss is put to the server, which also knows the job's attributes and our own last puts. */
static int get(enum store_shelf shelf, const char *key, const char *command,
               const char *const *fields, struct caller_value *value)
{
    const char *text = shelf && self.store.bytes ? store_get(&self.store, shelf, key) : nullptr;

    if (text || is_alone())
        return give(text ? text : attribute_alone(key), value);
    return ask(command, fields, CALLER_LIST("value"), value);
}

int caller_get(const char *job, const char *key, struct caller_value *value)
{
    lock();

    bool is_own = !job || !job[0] || (learn_job_name() == 0 && strcmp(job, self.job) == 0);

    return unlock(get(is_own ? STORE_STEP : 0, key, "kvs-get",
                      CALLER_LIST("jobid", is_own ? "" : job, "srcid", "-1", "key", key), value));
}

int caller_get_on_node(const char *key, bool wait, struct caller_value *value)
{
    lock();
    return unlock(get(STORE_NODE, key, "info-getnodeattr",
                      CALLER_LIST("key", key, "wait", wait ? "TRUE" : "FALSE"), value));
}

int caller_get_attribute(const char *key, struct caller_value *value)
{
    lock();
    return unlock(get(0, key, "info-getjobattr", CALLER_LIST("key", key), value));
}

int caller_iterate(const char *prefix, uint32_t *cursor, struct caller_value *key,
                   struct caller_value *value)
{
    const char *found = nullptr;

    lock();
    if (!self.store.bytes)
        return unlock(-1);
    do
        found = store_next(&self.store, STORE_STEP, cursor);
    while (found && strncmp(found, prefix, strlen(prefix)) != 0);
    give(found ? found + strlen(prefix) : "", key);
    return unlock(give(found ? found + strlen(found) + 1 : "", value));
}

void caller_spawn_begin(int commands, int keys)
{
    lock();
    pmi_wire_begin(&self.draft, true, "spawn", "");
    caller_spawn_add_count("ncmds", commands);
    caller_spawn_add_count("preputcount", keys);
}

void caller_spawn_add(const char *field, int index, const char *value)
{
    char key[32];

    snprintf(key, sizeof(key), "%s%d", field, index);
    pmi_wire_put(&self.draft, index < 0 ? field : key, value);
}

void caller_spawn_add_count(const char *field, int count)
{
    pmi_wire_put_number(&self.draft, field, count);
}

int caller_spawn_finish(struct caller_value *job, int *errors, int ranks)
{
    bool is_ok = self.identity.is_open && self.fd >= 0 && queue_draft() == 0 && await_reply() == 0;

    for (int rank = 0; errors && rank < ranks; rank++)
        errors[rank] = !is_ok;
    return unlock(is_ok ? give(pmi_wire_field(&self.reply, "jobid"), job) : -1);
}

int caller_parse_numbers(const char *text, int *numbers, int room)
{
    int count = 0;

    for (char *end = nullptr; count < room && *text; text = end + (*end != '\0'))
        numbers[count++] = (int)strtol(text, &end, 10);
    return count;
}
