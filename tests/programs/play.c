#include "tests/programs/play.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    EXIT_WRONG_RESULT = 99
};

void play_sleep_ms(int ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, nullptr);
}

static void do_exit(const struct step *step)
{
    exit(step->a);
}

static void do_signal(const struct step *step)
{
    raise(step->a);
}

/* Die of SIGALRM in whatever step is running by then. */
static void do_alarm(const struct step *step)
{
    alarm((unsigned)step->a);
}

static void do_sleep(const struct step *step)
{
    play_sleep_ms(step->a);
}

static void do_stop(const struct step *step)
{
    char name[32];

    printf("at stop %d\n", step->a);
    fflush(stdout);
    snprintf(name, sizeof(name), "go%d", step->a);
    while (access(name, F_OK) < 0)
        play_sleep_ms(20);
}

static const struct verb everyones[] = {
    {"stop", do_stop},   {"exit", do_exit},   {"signal", do_signal},
    {"alarm", do_alarm}, {"sleep", do_sleep}, {},
};

static bool run(const struct verb *verb, const char *name, const struct step *step)
{
    size_t length = strcspn(name, "=");

    while (verb->name && (strlen(verb->name) != length || strncmp(verb->name, name, length) != 0))
        verb++;
    if (verb->name)
        verb->run(step);
    return verb->name;
}

void play_step(const char *text, int rank, const struct verb *verbs)
{
    const char *colon = strchr(text, ':');
    const char *name = colon ? colon + 1 : text;
    const char *equals = strchr(name, '=');
    bool others = text[0] == '^';
    struct step step = {.text = text};
    char *end = nullptr;

    if (colon && (strtol(text + others, nullptr, 10) == rank) == others)
        return;
    if (equals) {
        step.a = (int)strtol(equals + 1, &end, 10);
        step.b = *end ? (int)strtol(end + 1, nullptr, 10) : 0;
    }
    if (!run(verbs, name, &step) && !run(everyones, name, &step))
        errx(EXIT_FAILURE, "unknown step %s", text);
}

int play_all(char *const steps[], const struct verb *verbs)
{
    for (; *steps; steps++)
        play_step(*steps, play_rank(), verbs);
    return EXIT_SUCCESS;
}

int play_rank(void)
{
    const char *number = getenv("SLURM_PROCID");

    return number ? (int)strtol(number, nullptr, 10) : 0;
}

void play_require(bool holds, const char *what)
{
    if (!holds)
        errx(EXIT_WRONG_RESULT, "rank %d: WRONG RESULT from %s", play_rank(), what);
}

struct play_entry play_entry_of(int rank, int round)
{
    struct play_entry entry;

    snprintf(entry.key, sizeof(entry.key), "r%d.%d", rank, round);
    snprintf(entry.value, sizeof(entry.value), "%031d=%031d", rank, round);
    return entry;
}

void play_say(int rank, int ranks, int application)
{
    printf("application %d, rank %d of %d: ok\n", application, rank, ranks);
    fflush(stdout);
}
