#include "tests/programs/transcript.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

void transcript_require(const struct transcript *transcript, bool holds, const char *what)
{
    if (holds)
        return;
    printf("rank %d: WRONG at line %u: %s\n", transcript->rank, transcript->line_number, what);
    exit(EXIT_FAILURE);
}

struct transcript transcript_open(const char *path, int rank)
{
    struct transcript transcript = {.file = fopen(path, "re"), .rank = rank};

    transcript_require(&transcript, transcript.file != nullptr, "cannot open the transcript");
    return transcript;
}

const char *transcript_word(struct transcript *transcript)
{
    const char *word = strtok_r(nullptr, " \n", &transcript->rest);

    return word ? word : "";
}

int transcript_number(struct transcript *transcript)
{
    return (int)strtol(transcript_word(transcript), nullptr, 10);
}

const char *transcript_next(struct transcript *transcript)
{
    while (fgets(transcript->line, sizeof(transcript->line), transcript->file)) {
        transcript->line_number++;
        *strchrnul(transcript->line, '#') = '\0';

        const char *first = strtok_r(transcript->line, " \n", &transcript->rest);
        char *end = nullptr;

        if (first && strcmp(first, "ranks") == 0)
            transcript->ranks = transcript_number(transcript);
        else if (first && strtol(first, &end, 10) == transcript->rank && !*end)
            return transcript_word(transcript);
    }
    return nullptr;
}

bool transcript_bytes(struct transcript *transcript, struct bytes *bytes)
{
    const char *hex = transcript_word(transcript);

    for (size_t i = 0; hex[i] && hex[i + 1]; i += 2)
        bytes->data[bytes->length++] =
            (uint8_t)strtoul((char[]){hex[i], hex[i + 1], 0}, nullptr, 16);
    return hex[0] != '\0';
}

static struct bytes rest_of_line(struct transcript *transcript)
{
    struct bytes bytes = {};

    while (transcript_bytes(transcript, &bytes))
        continue;
    return bytes;
}

void transcript_send(struct transcript *transcript, int socket)
{
    struct bytes bytes = rest_of_line(transcript);

    transcript_require(transcript, send(socket, bytes.data, bytes.length, 0) >= 0, "cannot send");
}

void transcript_expect(struct transcript *transcript, int socket)
{
    struct bytes expected = rest_of_line(transcript);
    uint8_t got[sizeof(expected.data)];

    if (expected.length == 0)
        return;
    transcript_require(transcript,
                       recv(socket, got, expected.length, MSG_WAITALL) == (ssize_t)expected.length,
                       "the connection ended");
    transcript_require(transcript, memcmp(got, expected.data, expected.length) == 0,
                       "other bytes came");
}
