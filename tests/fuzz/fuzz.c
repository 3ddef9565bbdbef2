#include "tests/fuzz/fuzz.h"

#include "common/must.h"
#include "common/net.h"
#include "mpi/world/helper.h"

#include <err.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SEPARATOR "\xfe\xed"
#define NO_PROCESS INT32_MAX /* above any real pid */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
FUZZ_FAKE(net_dial);
FUZZ_FAKE(net_dial_from);
FUZZ_FAKE(helper_start);
FUZZ_FAKE(helper_start_srig);
FUZZ_FAKE(helper_collect);
FUZZ_FAKE(kill);
FUZZ_FAKE(warnx);
[[gnu::alias("__wrap_warnx")]] FUZZ_FAKE(slurm_error);

static const char *seed_directory;
static uint8_t *last_piece;
static int next_dial = -1;
static int *next_helper;

static void write_seed(const struct buffer *seed)
{
    static unsigned count;
    char *path = nullptr;

    must_succeed(asprintf(&path, "%s/seed-%02u", seed_directory, count++));

    FILE *out = must_have(fopen(path, "we"));

    fwrite(seed->data, 1, seed->length, out);
    must_succeed(fclose(out));
    free(path);
}

void sow(const char *format, ...)
{
    static struct buffer *seed;
    va_list args;

    seed = seed ? seed : buffer_create();
    va_start(args, format);
    for (; *format; format++) {
        const char *bytes = strchr("stm", *format) ? va_arg(args, const char *) : "";
        uint32_t number = strchr("bunzm", *format) ? va_arg(args, uint32_t) : 0;

        if (*format == 'b') {
            *buffer_extend(seed, 1) = (uint8_t)number;
        } else if (*format == 'u') {
            buffer_put_u32(seed, number);
        } else if (*format == 'n') {
            buffer_put(seed, &number, sizeof(number));
        } else if (*format == 'z') {
            memset(buffer_extend(seed, number), 0, number);
        } else if (*format == '|') {
            buffer_put(seed, SEPARATOR, strlen(SEPARATOR));
        } else if (*format == '.') {
            write_seed(seed);
            seed->length = 0;
        } else {
            buffer_put(seed, bytes, *format == 'm' ? number : strlen(bytes) + (*format == 's'));
        }
    }
    va_end(args);
}

bool fuzz_take(struct reader *input, struct reader *piece)
{
    const uint8_t *end = memmem(input->next, input->left, SEPARATOR, strlen(SEPARATOR));
    size_t length = end ? (size_t)(end - input->next) : input->left;

    if (input->left == 0)
        return false;
    free(last_piece);
    last_piece = memcpy(must_allocate(length, 1), reader_take(input, length), length);
    reader_take(input, end ? strlen(SEPARATOR) : 0);
    *piece = reader_of(last_piece, length);
    return true;
}

uint8_t fuzz_byte(struct reader *input)
{
    return input->left > 0 ? *reader_take(input, 1) : 0;
}

char *fuzz_text(struct reader input)
{
    return must_have(strndup((const char *)input.next, input.left));
}

struct buffer *fuzz_buffer(struct reader input)
{
    struct buffer *buffer = buffer_create();

    buffer_put(buffer, input.next, input.left);
    return buffer;
}

const char *fuzz_file(struct reader input)
{
    static char path[32];
    static int fd;

    if (!path[0]) {
        fd = memfd_create("fuzz", MFD_CLOEXEC);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    }
    must_succeed(ftruncate(fd, (off_t)input.left));
    must_succeed((int)pwrite(fd, input.next, input.left, 0));
    return path;
}

const char *fuzz_scratch(void)
{
    mkdir("fuzz-scratch", S_IRWXU);
    return "fuzz-scratch";
}

bool fuzz_is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

bool fuzz_succeeds(int result, const struct error *err)
{
    assert(result >= 0 || (err->text[0] && fuzz_is_printable(err->text)));
    return result >= 0;
}

[[gnu::format(printf, 1, 2)]]
void fake_warnx(const char *format, ...)
{
    struct error line;
    va_list args;

    va_start(args, format);
    vsnprintf(line.text, sizeof(line.text), format, args);
    va_end(args);
    fuzz_succeeds(-1, &line);
}

void fuzz_answer_dial(int fd)
{
    next_dial = fd;
}

int fake_net_dial(const struct net_address *address, struct error *err)
{
    int fd = next_dial;

    assert(strlen(address->host) < sizeof(address->host));
    next_dial = -1;
    return fd >= 0 ? fd : error_set(err, "a fuzz target dials nobody");
}

int fake_net_dial_from(const struct net_address *address, const char *, struct error *err)
{
    return fake_net_dial(address, err);
}

void fuzz_play_helper(int *fd)
{
    next_helper = fd;
}

pid_t fake_helper_start(const char *name, const char *, const int *fds, size_t fd_count,
                        struct error *err)
{
    if (!next_helper || fd_count == 0)
        return error_set(err, "a fuzz target does not start %s", name);
    *next_helper = dup(fds[0]);
    next_helper = nullptr;
    return NO_PROCESS;
}

pid_t fake_helper_start_srig(const char *, const char *, const int[3])
{
    return NO_PROCESS;
}

int fake_helper_collect(pid_t, int)
{
    return 0;
}

int fake_kill(pid_t pid, int)
{
    assert(pid > 0);
    return 0;
}

/* libFuzzer counts only wall time. On SIGUSR1 it prints its figures and exits. */
static void limit_cpu_time(const char *seconds)
{
    struct sigevent alarm = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    const struct itimerspec limit = {.it_value.tv_sec = strtol(seconds, nullptr, 10)};
    static timer_t timer;

    must_succeed(timer_create(CLOCK_PROCESS_CPUTIME_ID, &alarm, &timer));
    must_succeed(timer_settime(timer, 0, &limit, nullptr));
}

/* With --sow DIRECTORY, only write the seeds there. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *seconds = getenv("FUZZ_SECONDS");

    if (*argc == 3 && strcmp((*argv)[1], "--sow") == 0) {
        seed_directory = (*argv)[2];
        fuzz_sow();
        exit(EXIT_SUCCESS);
    }
    must_have(freopen("/dev/null", "we", stdout));
    signal(SIGPIPE, SIG_IGN);
    if (seconds)
        limit_cpu_time(seconds);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    fuzz_one(reader_of(bytes, length));
    free(last_piece);
    last_piece = nullptr;
    if (next_dial >= 0)
        close(next_dial);
    next_dial = -1;
    next_helper = nullptr;
    return 0;
}
