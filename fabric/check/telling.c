#include "fabric/check/telling.h"

#include "common/file.h"
#include "common/text.h"
#include "fabric/model/label.h"
#include "fabric/slurm/job.h"

#include <sys/stat.h>
#include <unistd.h>

#define TOLD CHECK_DIRECTORY "/told"

enum {
    TOLD_MAX = 1 << 20,
    TOLD_LASTS_S = 24 * 60 * 60, /* in case someone has overwritten the comment */
    SECOND_LOOK_US = 1000000,
    SMALL_JOB_NODES = 16
};

static struct note describe(const struct fabric *fabric)
{
    struct buffer *links = buffer_create();

    FOR_EACH_LINK (link, fabric)
        buffer_put(links, &link, sizeof(struct link *));

    struct note note = note_of_links(NOTE_NODE_TAG, (const struct link **)links->data,
                                     links->length / sizeof(struct link *));

    buffer_release(links);
    TEXT_APPEND(note.text, NOTE_GUIDS);
    FOR_EACH_DEVICE (device, fabric)
        TEXT_APPEND(note.text, " %s", label_guid(device).text);
    return note;
}

/* Returns whether slurmctld had been told something else, or nothing. */
static bool tell_node(const struct check_request *request, const struct note *note, bool *was_bad)
{
    struct error unheard;
    struct stat status = {};
    struct buffer *told = file_read(TOLD, TOLD_MAX, &unheard);
    const char *before = told ? file_text(told, &unheard) : nullptr;
    char *now = note_put(before, note);
    bool is_news = now;
    struct note old;

    *was_bad = note_find(before, note->tag, &old) && old.verdict != VERDICT_OK;
    stat(TOLD, &status);
    if (is_news || request->is_first || time(nullptr) - status.st_mtime >= TOLD_LASTS_S) {
        const char *text = now ? now : before;

        slurm_init(nullptr);
        if (board_post(request->node, note->tag, note, &unheard) == 0 && text)
            file_replace(TOLD, text, strlen(text), &unheard);
    }
    free(now);
    buffer_release(told);
    return is_news;
}

static bool is_swept(const char *node)
{
    struct board board;
    struct error unheard;
    struct note note;
    const node_info_t *record =
        board_load(&board, node, &unheard) == 0 ? board_find(&board, node) : nullptr;
    const char *comment = record ? record->comment : nullptr;
    bool has_note = note_next(&comment, &note);

    board_clear(&board);
    return has_note;
}

static void summarize(const struct job *job)
{
    struct summary summary;
    struct error unheard;

    if (job_summarize(job->nodes, true, &summary, &unheard) == 0 && summary.noted > 0)
        job_post(job->id, &summary.note, &unheard);
}

static void tell_job(const struct check_request *request, const struct note *own)
{
    struct job job;
    struct error unheard;
    struct note old;
    struct job_roll *roll =
        job_load(&job, request->job, false, &unheard) == 0 ? job_roll_create(job.nodes) : nullptr;

    /* When a whole large job goes bad, its nodes must not all load every node's record. */
    if (roll && (request->is_first || job_roll_count(roll) <= SMALL_JOB_NODES ||
                 (own && note_find(job.comment, NOTE_TAG, &old) && old.verdict < own->verdict)))
        summarize(&job);
    /* The others' prologs run beside this one, whose summary may have replaced a newer. */
    if (roll && own && job_roll_count(roll) > 1 &&
        (request->is_first ? usleep(SECOND_LOOK_US) == 0 : job_roll_count(roll) <= SMALL_JOB_NODES))
        summarize(&job);
    job_roll_destroy(roll);
    job_clear(&job);
}

void telling_run(const struct check_request *request, const struct fabric *fabric,
                 const char *trouble)
{
    struct note note = {NOTE_NODE_TAG, VERDICT_UNKNOWN, ""};
    bool was_bad = false;

    if (fabric && TAILQ_EMPTY(&fabric->links)) {
        if (!request->is_first && access(TOLD, F_OK) < 0)
            return;
        slurm_init(nullptr);
        if (unlink(TOLD) == 0)
            board_post(request->node, note.tag, nullptr, &(struct error){""});
        if (request->is_first && is_swept(request->node))
            tell_job(request, nullptr);
        return;
    }
    mkdir(CHECK_DIRECTORY, S_IRWXU);
    if (fabric)
        note = describe(fabric);
    else
        text_escape(note.text, sizeof(note.text), trouble, strlen(trouble));

    bool is_news = tell_node(request, &note, &was_bad);

    if (request->is_first || (is_news && (was_bad || note.verdict != VERDICT_OK)))
        tell_job(request, &note);
}
