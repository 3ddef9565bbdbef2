/* rigging-fabric: see check.h. */
#include "common/local.h"
#include "common/text.h"
#include "fabric/check/baseline.h"
#include "fabric/check/inspection.h"
#include "fabric/check/telling.h"
#include "fabric/model/label.h"
#include "fabric/model/snapshot.h"
#include "fabric/slurm/job.h"

#include <err.h>
#include <unistd.h>

static struct check_request request;
static struct check_answer answer;

static void send_answer(void)
{
    local_send(STDIN_FILENO, &answer, sizeof(answer), nullptr, 0);
}

static void answer_trouble(const struct error *trouble)
{
    text_escape(answer.text, sizeof(answer.text), trouble->text, strlen(trouble->text));
    answer.is_good = false;
}

static void list_bad_links(const struct fabric *fabric)
{
    FOR_EACH_LINK (link, fabric) {
        if (link->verdict == VERDICT_OK)
            continue;
        TEXT_APPEND(answer.text, "%sa link is %s: ", answer.is_good ? "" : "; ",
                    verdict_names[link->verdict]);
        label_finding(link, answer.text, sizeof(answer.text));
        answer.is_good = false;
    }
}

static void list_rise(const struct link *link, const struct counters *rise, const char *witness)
{
    const struct label cable = label_cable(link);
    char text[FABRIC_TEXT_MAX] = "";

    if (counters_describe_rise(rise, COUNTERS, text, sizeof(text)))
        TEXT_APPEND(answer.text, "errors rose%s on %s: %s%s%s\n", witness, label_link(link).text,
                    text, cable.text[0] ? ", cable " : "", cable.text);
}

static void list_rise_on_node(struct fabric *fabric)
{
    const struct baseline baseline = baseline_load(request.job);

    FOR_EACH_LINK (link, fabric) {
        struct port *port = link->ends[0];
        const struct counters *before = baseline_find(&baseline, port);
        struct counters rise = {};

        fabric_set_text(&port->device->node, request.node, sizeof(request.node));
        if (before && port->is_counted)
            counters_add_rise(&rise, before, &port->counters);
        else
            TEXT_APPEND(answer.text, "the counters of %s could not be compared\n",
                        label_link(link).text);
        list_rise(link, &rise, "");
        if (link->verdict == VERDICT_UNKNOWN && port->counters.stuck)
            TEXT_APPEND(answer.text, "%s: %s\n", label_link(link).text, link->reason);
    }
}

static void check_node(void)
{
    struct error trouble = {"its ports did not answer in time"};
    struct fabric *fabric =
        request.task == CHECK_TIMED_OUT ? nullptr : inspection_run(&request, &trouble);

    if (!fabric)
        answer_trouble(&trouble);
    else if (request.task == CHECK_NODE_RISE)
        list_rise_on_node(fabric);
    else
        list_bad_links(fabric);
    send_answer();
    if (request.task == CHECK_PROLOG || request.task == CHECK_TIMED_OUT)
        telling_run(&request, fabric, trouble.text);
    fabric_destroy(fabric);
}

/* Only a sweeper sees the switch's end, and this host may not see its snapshot. */
static void list_rise_in_snapshot(const struct job *job)
{
    static struct config config;
    struct error unseen;
    struct job_roll *roll = job_roll_create(job->nodes);
    struct fabric *fabric = roll && config_read(&config, nullptr, &unseen) == 0
                                ? snapshot_load(config.snapshot, &unseen)
                                : nullptr;

    if (fabric) {
        FOR_EACH_LINK (link, fabric) {
            if (link->rise_time >= job->start_time &&
                job_roll_has(roll, link->ends[0]->device->node))
                list_rise(link, &link->rise, " in a sweep");
        }
    }
    fabric_destroy(fabric);
    job_roll_destroy(roll);
}

static void check_job(void)
{
    bool is_report = request.task == CHECK_JOB_RISE;
    struct job job = {};
    struct summary summary;
    struct error trouble;

    slurm_init(nullptr);
    if ((request.step == CHECK_WHOLE_JOB
             ? job_load(&job, request.job, true, &trouble)
             : job_load_step(&job, request.job, request.step, &trouble)) < 0 ||
        job_summarize(job.nodes, is_report, &summary, &trouble) < 0) {
        answer_trouble(&trouble);
    } else if (is_report) {
        list_rise_in_snapshot(&job);
        TEXT_APPEND(answer.text, "%s", summary.noted ? "as last checked, " : "");
        TEXT_APPEND(answer.text, "%s",
                    summary.noted ? summary.note.text : "none is known on the job's nodes");
    } else if (summary.note.verdict != VERDICT_OK) {
        answer.is_good = false;
        TEXT_APPEND(answer.text, "%s", summary.note.text);
    }
    send_answer();
    job_clear(&job);
}

int main(void)
{
    if (local_receive(STDIN_FILENO, &request, sizeof(request), nullptr, 0, 0) != sizeof(request))
        errx(EXIT_FAILURE, "only rigging.so runs this");
    request.node[sizeof(request.node) - 1] = '\0';
    alarm((request.timeout_ms + CHECK_CONTROLLER_TIMEOUT_MS) / 1000);
    answer.is_good = true;
    if (request.task >= CHECK_JOB)
        check_job();
    else
        check_node();
    return EXIT_SUCCESS;
}
