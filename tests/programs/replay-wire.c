/*
 * replay-wire FILE recorded|joined|bytes: be an unmodified pmgr client, by sending this rank's
 * bytes to its launcher, cut into writes in one of three ways, and comparing the replies.
 */
#include "common/array.h"
#include "tests/programs/transcript.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    if (!value)
        exit(EXIT_FAILURE);
    return value;
}

static int dial(const struct transcript *transcript, int no_delay)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtol(variable("MPIRUN_PORT"), nullptr, 10)),
        .sin_addr.s_addr = inet_addr(variable("MPIRUN_HOST")),
    };
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof(no_delay));
    transcript_require(transcript, connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0,
                       "cannot connect");
    return fd;
}

static void send_in_pieces(struct transcript *transcript, int fd, bool bytewise)
{
    for (struct bytes field = {}; transcript_bytes(transcript, &field); field.length = 0) {
        size_t piece = bytewise ? 1 : field.length;

        for (size_t sent = 0; sent < field.length; sent += piece)
            transcript_require(transcript, write(fd, field.data + sent, piece) >= 0, "cannot send");
    }
}

int main(int argc, char *argv[])
{
    if (argc != 3)
        return EXIT_FAILURE;

    struct transcript transcript =
        transcript_open(argv[1], (int)strtol(variable("MPIRUN_RANK"), nullptr, 10));
    bool bytewise = strcmp(argv[2], "bytes") == 0;
    int sockets[4] = {-1, -1, -1, -1};
    char byte = 0;

    for (const char *verb = nullptr; (verb = transcript_next(&transcript));) {
        int number = transcript_number(&transcript);
        int *fd = &sockets[(unsigned)number % ARRAY_LENGTH(sockets)];

        if (strcmp(verb, "connect") == 0)
            *fd = dial(&transcript, bytewise);
        else if (strcmp(verb, "send") == 0 && strcmp(argv[2], "joined") == 0)
            transcript_send(&transcript, *fd);
        else if (strcmp(verb, "send") == 0)
            send_in_pieces(&transcript, *fd, bytewise);
        else if (strcmp(verb, "recv") == 0)
            transcript_expect(&transcript, *fd);
        else if (strcmp(verb, "close") == 0)
            close(*fd);
        else if (strcmp(verb, "exit") == 0)
            return number;
        else if (strcmp(verb, "blocked") == 0)
            transcript_require(&transcript, read(*fd, &byte, 1) > 1, "a blocked call returned");
    }
    return EXIT_SUCCESS;
}
