#include "cli/doctor/doctor.h"

#include "cli/srig.h"
#include "common/array.h"
#include "common/local.h"
#include "common/must.h"
#include "common/table.h"
#include "common/text.h"

#include <argp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHECK_TIMEOUT_S = 15
};

static const struct check {
    const char *name;
    enum result (*run)(struct finding *finding);
    const char *if_stuck;
} checks[] = {
    {"slurm", doctor_release, "Make 'srun --version' work"},
    {"plugstack", doctor_plugstack, "Make 'srun --help' work"},
    {"mpi-types", doctor_mpi_types, "Make 'srun --mpi=list' work"},
    {"programs", doctor_programs, "Check the file system that holds " LIBEXEC_DIR},
    {"munge", doctor_munge, "Restart munged"},
    {"sockets", doctor_sockets, "Read the kernel's log"},
    {"cgroups", doctor_cgroups, "Read the kernel's log"},
    {"events", doctor_events, "Read the kernel's log"},
    {"fabric", doctor_fabric, "Check the adapter, and read the kernel's log"},
};

struct outcome {
    enum result result;
    struct finding finding;
};

enum result finding_ok(struct finding *finding, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(finding->detail.text, sizeof(finding->detail.text), format, args);
    va_end(args);
    finding->remedy.text[0] = '\0';
    return RESULT_OK;
}

enum result finding_fail(struct finding *finding, const char *remedy, ...)
{
    va_list args;

    va_start(args, remedy);
    vsnprintf(finding->remedy.text, sizeof(finding->remedy.text), remedy, args);
    va_end(args);
    return RESULT_FAILED;
}

enum result finding_needs_root(struct finding *finding)
{
    *finding = (struct finding){{"only root can check this"}, {"Run srig doctor as root"}};
    return RESULT_SKIPPED;
}

/* One that is stuck in the kernel may never die, so it is not waited for. */
static struct outcome run_apart(const struct check *check)
{
    struct outcome outcome = {};
    int pair[2];

    must_succeed(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair));

    pid_t pid = fork();

    must_succeed(pid);
    if (pid == 0) {
        setsid();
        outcome.result = check->run(&outcome.finding);
        _exit(local_send(pair[1], &outcome, sizeof(outcome), nullptr, 0) < 0);
    }
    close(pair[1]);

    bool is_in_time = local_await(pair[0], POLLIN, CHECK_TIMEOUT_S * 1000);

    if (!is_in_time || recv(pair[0], &outcome, sizeof(outcome), 0) != sizeof(outcome)) {
        kill(-pid, SIGKILL);
        error_set(&outcome.finding.detail, is_in_time ? "the check died" : "no answer within %d s",
                  CHECK_TIMEOUT_S);
        outcome.result = finding_fail(&outcome.finding, "%s", check->if_stuck);
    }
    waitpid(pid, nullptr, is_in_time ? 0 : WNOHANG);
    close(pair[0]);
    return outcome;
}

static json_t *one_line(const struct error *text)
{
    char escaped[sizeof(text->text)];

    text_escape(escaped, sizeof(escaped), text->text, strlen(text->text));
    return escaped[0] ? table_string(escaped) : json_null();
}

static void print_table(const json_t *rows)
{
    static const struct table_column columns[] = {{"CHECK", "check", TABLE_TEXT},
                                                  {"RESULT", "result", TABLE_TEXT},
                                                  {"DETAIL", "detail", TABLE_TEXT},
                                                  {}};
    struct table table = table_create(columns);
    const json_t *row = nullptr;
    size_t i = 0;

    json_array_foreach (rows, i, row) {
        json_t *remedy = json_pack("{ss,ss,sO}", "check", "", "result", "remedy:", "detail",
                                   json_object_get(row, "remedy"));

        table_add(&table, row, nullptr);
        if (json_is_string(json_object_get(row, "remedy")))
            table_add(&table, remedy, nullptr);
        json_decref(remedy);
    }

    char *text = table_finish(&table);

    puts(text);
    free(text);
}

static error_t parse(int key, char *, struct argp_state *state)
{
    if (key != 'J')
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

int srig_doctor(int argc, char *argv[])
{
    static const char *const results[] = {"FAILED", "ok", "skipped"};
    static const struct argp_option options[] = {{"json", 'J', nullptr, 0, "Print JSON", 0}, {}};
    static const struct argp parser = {
        options, parse,
        .doc = "Check that this host is set up right, and say what to do where it is not. It "
               "changes nothing. Some checks need root."};
    json_t *rows = json_array();
    int status = EXIT_SUCCESS;
    bool json = false;

    argp_parse(&parser, argc, argv, 0, nullptr, &json);
    for (const struct check *check = checks; check < checks + ARRAY_LENGTH(checks); check++) {
        const struct outcome outcome = run_apart(check);
        bool has_failed = outcome.result == RESULT_FAILED;

        json_array_append_new(rows,
                              json_pack("{ss,ss,so,so}", "check", check->name, "result",
                                        json && has_failed ? "failed" : results[outcome.result],
                                        "detail", one_line(&outcome.finding.detail), "remedy",
                                        one_line(&outcome.finding.remedy)));
        status = has_failed ? EXIT_FAILURE : status;
    }

    json_t *document = json_pack("{so}", "checks", rows);

    if (json) {
        json_dumpf(document, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_table(rows);
    }
    json_decref(document);
    return status;
}
