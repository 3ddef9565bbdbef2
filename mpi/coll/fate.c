#include "mpi/coll/fate.h"

#include "common/must.h"
#include "common/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

enum {
    TREE_ADDRESS_LENGTH = 6,
};

void fate_clear(struct fate *fate)
{
    free(fate->unproven_abort);
    fate->unproven_abort = nullptr;
}

/* A client in tree mode opens by gathering an IPv4 address and a port to rank 0. */
void fate_note_call(struct fate *fate, const struct pattern_call *call, uint32_t index)
{
    fate->in_own_tree = index == 0 && call->kind == PATTERN_GATHER && call->root == 0 &&
                        call->size == TREE_ADDRESS_LENGTH;
}

void fate_note_unproven_abort(struct fate *fate, const struct failure *abort)
{
    if (!fate->unproven_abort)
        fate->unproven_abort = must_allocate(1, sizeof(*abort));
    *fate->unproven_abort = *abort;
}

struct failure fate_abort(int32_t code, const uint8_t *text, size_t length)
{
    struct failure failure = {.kind = FAILURE_CAUSE, .exit_code = (uint8_t)code};
    char line[1024];

    while (length > 0 && text[length - 1] == '\n')
        length--;
    text_escape(line, sizeof(line), text, length);
    error_set(&failure.why, "aborted with code %d%s%s", code, length > 0 ? ": " : "", line);
    return failure;
}

struct fate_label fate_describe(const struct fate *fate)
{
    struct fate_label label = {"dropped its connection"};

    if (fate->exited)
        text_format_status(label.text, sizeof(label.text), fate->status);
    return label;
}

static bool has_failed(const struct fate *fate)
{
    return fate->exited && fate->status != 0;
}

/* Signals that people and Slurm send to ask a job to stop are left to take their course. */
static bool has_crashed(const struct fate *fate)
{
    switch (WIFSIGNALED(fate->status) ? WTERMSIG(fate->status) : 0) {
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGKILL:
    case SIGPIPE:
    case SIGSEGV:
    case SIGSYS:
    case SIGTRAP:
    case SIGXCPU:
    case SIGXFSZ:
        return true;
    default:
        return false;
    }
}

static bool blame(const struct fate *fate, const char *when, struct failure *failure)
{
    uint8_t code = text_exit_code(fate->status);

    if (fate->unproven_abort && has_failed(fate)) {
        *failure = *fate->unproven_abort;
        return true;
    }
    /* These are how the neighbours of a failed rank go, in tree mode. */
    bool knock_on = code == text_exit_code(SIGPIPE) || (fate->in_own_tree && code == 1);
    const char *remedy = "Its own output may say why";

    failure->kind = knock_on ? FAILURE_SYMPTOM : FAILURE_CAUSE;
    failure->exit_code = code;
    if (knock_on && fate->in_own_tree)
        remedy = "In the client's tree mode that also happens when another rank leaves early; "
                 "MPIRUN_USE_TREES=0 shows which";
    else if (code == text_exit_code(SIGKILL))
        remedy = "Unless the step was cancelled, check its memory";
    error_set(&failure->why, "%s%s. %s", fate_describe(fate).text, when, remedy);
    return true;
}

bool fate_judge_exit(const struct fate *fate, bool closed, struct failure *failure)
{
    if (!has_failed(fate))
        return false;
    if (fate->unproven_abort)
        return blame(fate, "", failure);
    /* MVAPICH closes inside MPI_Init, and LLNL's tree mode inside pmgr_open. */
    if (fate->opened && has_crashed(fate))
        return blame(fate, "", failure);
    return closed && fate->in_own_tree && WIFEXITED(fate->status) && blame(fate, "", failure);
}

bool fate_judge_open(const struct fate *fate, const struct pattern_call *call, bool mid_request,
                     struct failure *failure)
{
    char when[sizeof(struct pattern_label) + 8];

    if (call) {
        snprintf(when, sizeof(when), " in %s", pattern_label(call).text);
        return blame(fate, when, failure);
    }
    if (mid_request)
        return blame(fate, " with a request half sent", failure);
    return has_failed(fate) && blame(fate, " before pmgr_close", failure);
}

struct failure fate_judge_unfinalized(int status, const char *call)
{
    const struct fate fate = {.exited = true, .status = status};
    struct failure failure;
    char when[64];

    snprintf(when, sizeof(when), " before %s", call);
    blame(&fate, when, &failure);
    if (status == 0)
        error_set(
            &failure.why,
            "exited without calling %s, and other ranks did not follow. Have every rank finalize",
            call);
    if (status == 0 || (WIFSIGNALED(status) && !has_crashed(&fate)))
        failure.kind = FAILURE_DESERTION;
    return failure;
}

void fate_report(struct tree *tree, uint32_t local, const struct failure *failure)
{
    tree_fail(tree, failure->kind, failure->exit_code, "%s %s",
              roster_label(tree_roster(tree), tree_node(tree, TREE_SELF)->ranks[local]).text,
              failure->why.text);
}
