/*
 * tree-play STEP...: a rank that makes processes and uses resources as its arguments say (see
 * play.h). Every process that it makes ends by itself within LIFE_S.
 */
#include "common/clock.h"
#include "common/must.h"
#include "tests/programs/play.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIFE_S = 120,
    STORM_WIDTH = 8,
    WAVE_WIDTH = 100
};

static int rank;
static char **next_step;

static pid_t must_fork(void)
{
    pid_t pid = fork();

    must_succeed(pid);
    if (pid == 0)
        alarm(LIFE_S);
    return pid;
}

static void *touch(int megabytes)
{
    size_t size = (size_t)megabytes << 20;
    char *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    must_succeed(memory == MAP_FAILED ? -1 : 0);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    return memory;
}

static void do_hold(const struct step *step)
{
    touch(step->a);
}

static void do_spike(const struct step *step)
{
    munmap(touch(step->a), (size_t)step->a << 20);
}

static void *burn(void *ms)
{
    uint64_t until_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)*(const int *)ms * 1000;

    while (clock_read_us(CLOCK_THREAD_CPUTIME_ID) < until_us) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
    return nullptr;
}

static void do_burn(const struct step *step)
{
    int ms = step->a;
    pthread_t *threads = must_allocate((size_t)step->b, sizeof(*threads));

    for (int i = 0; i < step->b; i++)
        must_succeed(-pthread_create(&threads[i], nullptr, burn, &ms));
    for (int i = 0; i < step->b; i++)
        pthread_join(threads[i], nullptr);
    if (step->b == 0)
        burn(&ms);
    free(threads);
}

static void do_churn(const struct step *step)
{
    for (int i = 0; i < step->a; i++) {
        int ms = step->b;

        if (must_fork() == 0)
            _exit(ms > 0 && burn(&ms));
        wait(nullptr);
    }
}

/* On a busy host each wait can cost a time slice, so a wave has one for many children. */
static void do_waves(const struct step *step)
{
    for (int i = 0; i < step->a; i++) {
        for (int j = 0; j < WAVE_WIDTH; j++) {
            if (must_fork() == 0)
                _exit(EXIT_SUCCESS);
        }
        for (int j = 0; j < WAVE_WIDTH; j++)
            wait(nullptr);
    }
}

static void do_brood(const struct step *step)
{
    for (int i = 0; i < step->a; i++) {
        if (must_fork() == 0)
            pause();
    }
}

/* Each process adds a byte to the file "ticks", and hands over to a child in a new session. */
static void do_storm(const struct step *)
{
    uint64_t until_us = clock_now_us() + LIFE_S * 1000000ULL;
    int ticks = open("ticks", O_WRONLY | O_CREAT | O_APPEND, 0666);

    for (int i = 0; i < STORM_WIDTH; i++) {
        if (must_fork() != 0)
            continue;
        while (clock_now_us() < until_us && write(ticks, ".", 1) == 1 && fork() == 0) {
            setsid();
            play_sleep_ms(5);
        }
        _exit(0);
    }
}

static void do_write(const struct step *step)
{
    char name[32];
    void *bytes = must_allocate((size_t)step->a, 1);

    snprintf(name, sizeof(name), "written.%d", rank);

    int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0666);

    for (int i = 0; i < step->b; i++)
        must_succeed((int)write(fd, bytes, (size_t)step->a));
    close(fd);
    free(bytes);
}

static void skip_to_end(void)
{
    while (*next_step && !strstr(*next_step++, "end"))
        continue;
}

static bool is_child;

static void do_child(const struct step *)
{
    pid_t child = must_fork();

    is_child = child == 0;
    if (is_child)
        return;
    waitpid(child, nullptr, 0);
    skip_to_end();
}

static void do_daemon(const struct step *step)
{
    do_child(step);
    if (!is_child)
        return;
    setsid();
    clearenv();
    closefrom(STDIN_FILENO);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_NAME, "daemon");
    if (must_fork() != 0)
        _exit(0);
}

static void do_end(const struct step *)
{
    if (is_child)
        _exit(0);
}

static void do_name(const struct step *step)
{
    prctl(PR_SET_NAME, strchr(step->text, '=') + 1);
}

static void do_say(const struct step *step)
{
    dprintf(STDOUT_FILENO, "%s %d\n", strchr(step->text, '=') + 1, rank);
}

static void do_await(const struct step *step)
{
    while (access(strchr(step->text, '=') + 1, F_OK) < 0)
        play_sleep_ms(20);
}

static const struct verb verbs[] = {
    {"hold", do_hold},     /* MEGABYTES */
    {"spike", do_spike},   /* MEGABYTES, freed at once */
    {"burn", do_burn},     /* CPU_MS, in each of THREADS */
    {"churn", do_churn},   /* COUNT children in turn, each of CPU_MS */
    {"waves", do_waves},   /* COUNT times 100 children that exit at once */
    {"brood", do_brood},   /* COUNT children that sleep */
    {"storm", do_storm},   /* a few chains of short lives */
    {"write", do_write},   /* BYTES,COUNT */
    {"child", do_child},   /* a child takes the steps up to "end", and its status is ignored */
    {"daemon", do_daemon}, /* likewise, but detached in every way, and not awaited */
    {"end", do_end},
    {"name", do_name},   /* COMMAND */
    {"say", do_say},     /* WORD, then the rank */
    {"await", do_await}, /* FILE */
    {},
};

int main(int, char *argv[])
{
    rank = play_rank();
    alarm(LIFE_S);
    for (next_step = argv + 1; *next_step;)
        play_step(*next_step++, rank, verbs);
    return EXIT_SUCCESS;
}
