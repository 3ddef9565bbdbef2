#include "spank/fabric.h"

#include "common/local.h"
#include "common/process.h"
#include "common/text.h"
#include "spank/compat.h"
#include "spank/launch.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHECKER_PATH LIBEXEC_DIR "/rigging-fabric"
#define REMEDY "Ask your admin to check it; --constraint=fabric_ok avoids known faults"

/* Returns -1 if there is no answer, with the reason in its place. */
static int ask(const struct check_request *request, struct check_answer *answer)
{
    const struct launch_plan plan = {CHECKER_PATH,     "check", request->job,
                                     request->step,    false,   request,
                                     sizeof(*request), nullptr, 0};
    bool is_prolog = request->task == CHECK_PROLOG || request->task == CHECK_TIMED_OUT;
    struct launch checker = {};
    struct error err;

    *answer = (struct check_answer){false, ""};
    if (launch_start(&checker, &plan, &err) < 0) {
        TEXT_APPEND(answer->text, "%s", err.text);
        return -1;
    }

    bool is_in_time = local_await(checker.control, POLLIN, (int)request->timeout_ms);
    bool is_answered = is_in_time && recv(checker.control, answer, sizeof(*answer), MSG_DONTWAIT) ==
                                         sizeof(*answer);

    /* A prolog leaves it to finish; nor may it wait for one that is stuck in the kernel to die. */
    if (is_prolog && !is_answered)
        process_signal(checker.process, SIGKILL);
    if (is_prolog)
        close(checker.process);
    else
        launch_stop(&checker);
    close(checker.control);
    answer->text[sizeof(answer->text) - 1] = '\0';
    if (is_answered)
        return 0;
    *answer = (struct check_answer){false, ""};
    if (is_in_time)
        TEXT_APPEND(answer->text, CHECKER_PATH " died");
    else
        TEXT_APPEND(answer->text, "%s did not answer within %g s",
                    request->task >= CHECK_JOB ? "slurmctld" : "the node's ports",
                    request->timeout_ms / 1000.0);
    return -1;
}

static int compare_first(void *arg, const char *name)
{
    struct check_request *request = arg;

    request->is_first = strcmp(name, request->node) == 0;
    return -1;
}

/* slurmd sets these variables, not the job. The list is that of whichever step comes first. */
void fabric_prolog(spank_t spank, int argc, char *argv[])
{
    static struct check_request request = {.task = CHECK_PROLOG};
    static struct check_answer answer;
    const char *node = getenv("SLURMD_NODENAME");
    const char *nodes = getenv("SLURM_NODELIST");
    struct settings site;
    struct error for_steps;

    settings_read(argc, argv, &site, &for_steps);
    if (!site.checks_fabric || !node ||
        spank_get_item(spank, S_JOB_ID, &request.job) != ESPANK_SUCCESS)
        return;
    request.timeout_ms = site.fabric_timeout_ms;
    TEXT_APPEND(request.node, "%s", node);
    compat_expand_hosts(nodes ? nodes : node, compare_first, &request);

    int result = ask(&request, &answer);

    if (!answer.is_good)
        slurm_error("rigging: fabric: job %u: %s", request.job, answer.text);
    request.task = CHECK_TIMED_OUT;
    if (result < 0)
        ask(&request, &answer);
}

static int require(const struct check_request *request, struct error *err)
{
    static struct check_answer answer;

    ask(request, &answer);
    return answer.is_good ? 0 : error_set(err, "--fabric=require: %.1200s. " REMEDY, answer.text);
}

int fabric_require_node(uint32_t job, const struct settings *site, struct error *err)
{
    return require(&(struct check_request){CHECK_NODE, job, .timeout_ms = site->fabric_timeout_ms},
                   err);
}

int fabric_require_job(uint32_t job, uint32_t step, struct error *err)
{
    return require(
        &(struct check_request){CHECK_JOB, job, step, .timeout_ms = CHECK_CONTROLLER_TIMEOUT_MS},
        err);
}

static void report(const struct check_request *request)
{
    static struct check_answer answer;
    char *rest = nullptr;

    ask(request, &answer);
    if (!answer.is_good) {
        slurm_spank_log("rigging: fabric: no report%s%s: %s", request->node[0] ? " from " : "",
                        request->node, answer.text);
        return;
    }
    for (char *line = strtok_r(answer.text, "\n", &rest); line;
         line = strtok_r(nullptr, "\n", &rest))
        slurm_spank_log("rigging: fabric: %s", line);
}

void fabric_report_node(uint32_t job, const char *node, const struct settings *site)
{
    struct check_request request = {CHECK_NODE_RISE, job, .timeout_ms = site->fabric_timeout_ms};

    text_escape(request.node, sizeof(request.node), node, strlen(node));
    report(&request);
}

void fabric_report_job(uint32_t job)
{
    report(&(struct check_request){CHECK_JOB_RISE, job, CHECK_WHOLE_JOB,
                                   .timeout_ms = CHECK_CONTROLLER_TIMEOUT_MS});
}
