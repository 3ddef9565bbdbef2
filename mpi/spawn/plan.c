#include "mpi/spawn/plan.h"

#include "common/array.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void plan_put(struct buffer *plan, enum plan_word word, const char *text)
{
    buffer_put_format(plan, "%c%s", word, text);
}

void plan_put_info(struct buffer *plan, const char *key, const char *value)
{
    static const struct {
        const char *keys;
        enum plan_word word;
    } known[] = {{"host hosts", PLAN_HOSTS},
                 {"hostfile file", PLAN_HOSTFILE},
                 {"wdir", PLAN_WDIR},
                 {"path", PLAN_PATH}};

    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        if (text_is_word(key, known[i].keys))
            plan_put(plan, known[i].word, value);
    }
}

const char *plan_next(struct reader *words, enum plan_word word)
{
    while (words->left > 0 && !words->overrun) {
        const char *text = reader_string(words);

        if (text[0] == (char)word)
            return text + 1;
    }
    return nullptr;
}

const char *plan_find(struct reader words, enum plan_word word)
{
    return plan_next(&words, word);
}

bool plan_next_command(struct reader *words, struct plan_command *command)
{
    const char *count = plan_next(words, PLAN_COUNT);
    const char *next = plan_find(*words, PLAN_COUNT);

    if (!count)
        return false;
    *command = (struct plan_command){.words = *words};
    text_parse_number(count, 1, PLAN_RANKS_MAX, &command->count);
    if (next)
        command->words.left = (size_t)((const uint8_t *)next - 1 - words->next);
    return true;
}

/* Each word follows its length and a colon. */
struct buffer *plan_to_text(struct reader words)
{
    struct buffer *text = buffer_create();

    buffer_put_string(text, "");
    while (words.left > 0 && !words.overrun) {
        const char *word = reader_string(&words);

        if (!islower((unsigned char)word[0]))
            continue;
        text->length--;
        buffer_put_format(text, "%zu:%s", strlen(word), word);
    }
    return text;
}

struct buffer *plan_from_text(const char *text)
{
    struct buffer *words = buffer_create();

    for (char *colon = nullptr;;) {
        size_t length = strtoul(text, &colon, 10);

        if (*colon != ':' || strnlen(colon + 1, length) < length)
            return words;
        buffer_put(words, colon + 1, length);
        buffer_put_string(words, "");
        text = colon + 1 + length;
    }
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

bool plan_is_steps_own(const char *variable)
{
    static const char *const always[] = {"SLURM_JOB_NUM_NODES=", "SLURM_RIGGING_TICKET",
                                         "HWLOC_XMLFILE=/dev/shm/rigging.",
                                         "HWLOC_PLUGINS_PATH=/dev/shm/rigging.", nullptr};
    static const char *const jobs[] = {"SLURM_JOB_",          "SLURM_SUBMIT_", "SLURM_ARRAY_",
                                       "SLURM_CLUSTER_NAME=", "SLURM_JWT=",    "SLURM_RIGGING_",
                                       "SLURM_SPANK",         "PMIX_MCA_",     nullptr};
    static const char *const steps[] = {"SLURM_", "SLURMD_", "SRUN_",         "PMI_",
                                        "PMIX_",  "MPIRUN_", "RIGGING_PMGR_", nullptr};

    return begins_with_any(variable, always) ||
           (!begins_with_any(variable, jobs) && begins_with_any(variable, steps));
}
