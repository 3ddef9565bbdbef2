#include "fabric/slurm/job.h"

#include "common/must.h"
#include "common/text.h"
#include "fabric/model/label.h"
#include "spank/compat.h"

#include <stdio.h>

enum {
    SINGLE_LOADS_MAX = 4, /* for more nodes, one call for all is lighter */
    FINDINGS_SHOWN = 3
};

struct job_roll {
    char **names; /* sorted */
    uint32_t count;
};

static void add_nodes(struct job *job, const char *nodes)
{
    char *before = job->nodes;

    must_succeed(asprintf(&job->nodes, "%s%s%s", before ? before : "", before ? "," : "", nodes));
    free(before);
}

int job_load(struct job *job, uint32_t id, bool with_parts, struct error *err)
{
    job_info_msg_t *found = nullptr;
    char name[32];

    *job = (struct job){.id = id};
    snprintf(name, sizeof(name), "job %u", id);
    if (compat_load_job(id, &found) != SLURM_SUCCESS)
        return board_fail(err, "describe", name);
    for (const job_info_t *it = found->job_array; it < found->job_array + found->record_count;
         it++) {
        if (it->nodes && it->nodes[0] && (it->job_id == id || (with_parts && it->het_job_id == id)))
            add_nodes(job, it->nodes);
        if (it->job_id == id && !job->comment) {
            job->comment = must_have(strdup(it->admin_comment ? it->admin_comment : ""));
            job->start_time = (uint32_t)it->start_time;
        }
    }
    slurm_free_job_info_msg(found);
    return job->nodes ? 0 : error_set(err, "%s has no nodes yet", name);
}

int job_load_step(struct job *job, uint32_t id, uint32_t step, struct error *err)
{
    job_step_info_response_msg_t *found = nullptr;

    *job = (struct job){.id = id};
    if (compat_load_steps(id, &found) != SLURM_SUCCESS)
        return board_fail(err, "describe", "the job's steps");
    for (uint32_t i = 0; i < found->job_step_count; i++) {
        const job_step_info_t *it = &found->job_steps[i];

        if (it->step_id.job_id == id && it->step_id.step_id == step && it->nodes)
            add_nodes(job, it->nodes);
    }
    slurm_free_job_step_info_response_msg(found);
    return job->nodes ? 0 : job_load(job, id, true, err);
}

void job_clear(struct job *job)
{
    free(job->nodes);
    free(job->comment);
}

static int enrol(void *arg, const char *name)
{
    struct job_roll *roll = arg;

    roll->names = must_grow(roll->names, roll->count, sizeof(*roll->names));
    roll->names[roll->count++] = must_have(strdup(name));
    return roll->count <= FABRIC_DEVICES_MAX ? 0 : -1;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct job_roll *job_roll_create(const char *nodes)
{
    struct job_roll *roll = must_allocate(1, sizeof(*roll));

    if (compat_expand_hosts(nodes, enrol, roll) < 0 || roll->count == 0) {
        job_roll_destroy(roll);
        return nullptr;
    }
    qsort(roll->names, roll->count, sizeof(char *), compare_names);
    return roll;
}

bool job_roll_has(const struct job_roll *roll, const char *node)
{
    return bsearch(&node, roll->names, roll->count, sizeof(char *), compare_names);
}

uint32_t job_roll_count(const struct job_roll *roll)
{
    return roll->count;
}

void job_roll_destroy(struct job_roll *roll)
{
    for (uint32_t i = 0; roll && i < roll->count; i++)
        free(roll->names[i]);
    if (roll)
        free(roll->names);
    free(roll);
}

/* The worst of a node's notes. Returns false if it has none. */
static bool worst_note(const node_info_t *node, bool with_own, struct note *worst)
{
    const char *comment = node ? node->comment : nullptr;
    bool has_any = false;

    for (struct note note; note_next(&comment, &note);) {
        bool is_own = strcmp(note.tag, NOTE_NODE_TAG) == 0;

        if (is_own && !with_own)
            continue;
        /* A sweeper knows both ends. */
        if (!has_any || note.verdict > worst->verdict ||
            (note.verdict == worst->verdict && !is_own))
            *worst = note;
        has_any = true;
    }

    char *guids = has_any ? strstr(worst->text, NOTE_GUIDS) : nullptr;

    if (guids)
        *guids = '\0';
    return has_any;
}

static void conclude(struct summary *summary, const uint32_t counts[VERDICTS], const char *findings)
{
    struct note *note = &summary->note;

    TEXT_APPEND(note->text, "%u of %u nodes ok", counts[VERDICT_OK], summary->nodes);
    for (enum verdict verdict = VERDICT_OK + 1; verdict < VERDICTS; verdict++) {
        if (counts[verdict] > 0) {
            note->verdict = verdict;
            TEXT_APPEND(note->text, ", %u %s", counts[verdict], verdict_names[verdict]);
        }
    }
    if (summary->noted < summary->nodes)
        TEXT_APPEND(note->text, ", %u with no finding", summary->nodes - summary->noted);
    TEXT_APPEND(note->text, "%s", findings);
}

int job_summarize(const char *nodes, bool with_own, struct summary *summary, struct error *err)
{
    struct job_roll *roll = job_roll_create(nodes);
    struct board board = {};
    uint32_t counts[VERDICTS] = {};
    char findings[NOTE_TEXT_MAX] = "";
    int result = 0;

    if (!roll)
        return error_set(err, "the list of the job's nodes cannot be read");
    *summary = (struct summary){.note.tag = NOTE_TAG, .nodes = roll->count};
    for (uint32_t i = 0; i < roll->count && result == 0; i++) {
        struct note note;

        if (i == 0 || roll->count <= SINGLE_LOADS_MAX) {
            board_clear(&board);
            result =
                board_load(&board, roll->count <= SINGLE_LOADS_MAX ? roll->names[i] : nullptr, err);
        }
        if (!worst_note(board_find(&board, roll->names[i]), with_own, &note))
            continue;
        summary->noted++;
        counts[note.verdict]++;
        if (note.verdict != VERDICT_OK && summary->noted - counts[VERDICT_OK] <= FINDINGS_SHOWN)
            TEXT_APPEND(findings, "; %s is %s: %s", roll->names[i], verdict_names[note.verdict],
                        note.text);
    }
    conclude(summary, counts, findings);
    board_clear(&board);
    job_roll_destroy(roll);
    return result;
}

int job_post(uint32_t id, const struct note *note, struct error *err)
{
    struct job job;
    int result = job_load(&job, id, false, err);
    char *comment = result == 0 ? note_put(job.comment, note) : nullptr;

    if (comment && compat_set_admin_comment(id, comment) != SLURM_SUCCESS)
        result = board_fail(err, "update", "the job");
    free(comment);
    job_clear(&job);
    return result;
}
