/*
 * replay-api FILE RANK: make one rank's calls to libpmgr_collective and compare their results,
 * while a child process plays the launcher and compares the bytes that the library sends.
 */
#include "mpi/pmgr/client/pmgr_collective_client.h"
#include "tests/programs/transcript.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIMEOUT_S = 20
};

static void play_launcher(struct transcript *transcript, int listener)
{
    int sockets[2] = {-1, -1};
    char byte = 0;

    for (const char *verb = nullptr; (verb = transcript_next(transcript));) {
        int *fd = &sockets[transcript_number(transcript) != 0];

        if (strcmp(verb, "connect") == 0)
            *fd = accept(listener, nullptr, nullptr);
        else if (strcmp(verb, "send") == 0)
            transcript_expect(transcript, *fd);
        else if (strcmp(verb, "recv") == 0)
            transcript_send(transcript, *fd);
        else if (strcmp(verb, "close") == 0)
            transcript_require(transcript, read(*fd, &byte, 1) == 0, "more bytes came");
    }
}

static int call_allgatherstr(const struct bytes *in, struct bytes *out, int ranks)
{
    char **strings = nullptr;
    char *buffer = nullptr;
    int result = pmgr_allgatherstr((const char *)in->data, &strings, &buffer);

    if (result == PMGR_SUCCESS)
        memcpy(out->data, buffer, (size_t)(strings[1] - strings[0]) * (size_t)ranks);
    free(strings);
    free(buffer);
    return result;
}

static int call(struct transcript *transcript, struct bytes *out)
{
    const char *name = transcript_word(transcript);
    bool rooted = strstr(" bcast gather scatter ", name) != nullptr;
    bool numbered = rooted || strstr(" allgather alltoall allreduce abort ", name);
    int root = rooted ? transcript_number(transcript) : 0;
    int number = numbered ? transcript_number(transcript) : 0;
    struct bytes in = {};

    transcript_bytes(transcript, &in);
    *out = strcmp(name, "bcast") == 0 ? in : (struct bytes){};
    if (strcmp(name, "open") == 0)
        return pmgr_open();
    if (strcmp(name, "close") == 0)
        return pmgr_close();
    if (strcmp(name, "barrier") == 0)
        return pmgr_barrier();
    if (strcmp(name, "bcast") == 0)
        return pmgr_bcast(out->data, number, root);
    if (strcmp(name, "gather") == 0)
        return pmgr_gather(in.data, number, out->data, root);
    if (strcmp(name, "scatter") == 0)
        return pmgr_scatter(in.data, number, out->data, root);
    if (strcmp(name, "allgather") == 0)
        return pmgr_allgather(in.data, number, out->data);
    if (strcmp(name, "alltoall") == 0)
        return pmgr_alltoall(in.data, number, out->data);
    if (strcmp(name, "allgatherstr") == 0)
        return call_allgatherstr(&in, out, transcript->ranks);
    if (strcmp(name, "allreduce") == 0)
        return pmgr_allreduce_int64t((void *)in.data, (void *)out->data, (pmgr_op)number);
    transcript_require(transcript, strcmp(name, "abort") == 0, "unknown call");
    return pmgr_abort(number, "%s", (const char *)in.data);
}

static void set_number(const char *name, int value)
{
    char text[16];

    snprintf(text, sizeof(text), "%d", value);
    setenv(name, text, 1);
}

static void play_rank(struct transcript *transcript, uint16_t port)
{
    const char *verb = transcript_next(transcript);
    struct bytes out = {};
    int result = 0;

    setenv("MPIRUN_HOST", "127.0.0.1", 1);
    set_number("MPIRUN_PORT", port);
    set_number("MPIRUN_RANK", transcript->rank);
    set_number("MPIRUN_NPROCS", transcript->ranks);
    set_number("MPIRUN_ID", 1);
    pmgr_init(nullptr, nullptr, nullptr, nullptr, nullptr);
    for (; verb; verb = transcript_next(transcript)) {
        struct bytes expected = {};

        if (strcmp(verb, "call") == 0)
            result = call(transcript, &out);
        if (strcmp(verb, "ret") != 0)
            continue;
        transcript_require(transcript, result == transcript_number(transcript), "another result");
        transcript_bytes(transcript, &expected);
        transcript_require(transcript, memcmp(out.data, expected.data, expected.length) == 0,
                           "another output");
    }
}

int main(int argc, char *argv[])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int status = 1;

    if (argc != 3 || bind(listener, (struct sockaddr *)&address, length) < 0 ||
        listen(listener, 2) < 0 || getsockname(listener, (struct sockaddr *)&address, &length) < 0)
        return EXIT_FAILURE;

    pid_t launcher = fork();
    struct transcript transcript = transcript_open(argv[1], (int)strtol(argv[2], nullptr, 10));

    alarm(TIMEOUT_S);
    if (launcher == 0) {
        play_launcher(&transcript, listener);
        return EXIT_SUCCESS;
    }
    play_rank(&transcript, ntohs(address.sin_port));
    waitpid(launcher, &status, 0);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
