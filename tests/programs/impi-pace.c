/*
 * impi-pace SECONDS [tcp|latency]: latency, bandwidth and rate between the last two ranks, as "ROW
 * FIGURE". With tcp, the same two processes also time a socket of their own, both blocking and
 * polled.
 */
#include "tests/programs/either.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST = 16 << 20,
    SAMPLES = 5,
    PORT = 47611
};

enum way {
    BY_IMPI,
    BY_TCP,
    BY_POLLED_TCP,
    WAYS
};

static char bytes[LONGEST];
static int rank; /* 0 or 1, of those two */
static int base;
static int direct = -1;

static void require(int holds)
{
    if (!holds) {
        perror("impi-pace");
        exit(EXIT_FAILURE);
    }
}

static double now_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void connect_directly(void)
{
    struct sockaddr_in address = {AF_INET, htons(PORT), {}, {}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int on = 1;

    if (rank == 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        require(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0);
        gethostname(bytes, 256);
        either_send(bytes, 256, 1, 1, 0);
        direct = accept(fd, nullptr, nullptr);
    } else {
        either_recv(bytes, 256, 0, 1);
        memcpy(&address.sin_addr, gethostbyname(bytes)->h_addr, sizeof(address.sin_addr));
        require(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
        direct = fd;
    }
    setsockopt(direct, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

static void receive_directly(size_t length, int flags)
{
    for (size_t got = 0; got < length;) {
        ssize_t more = recv(direct, bytes + got, length - got, flags);

        require(more > 0 || (more < 0 && errno == EAGAIN));
        got += more > 0 ? (size_t)more : 0;
    }
}

static void move(int from, int length, enum way way)
{
    if (way != BY_IMPI && rank == from)
        require(send(direct, bytes, (size_t)length, 0) == length);
    else if (way != BY_IMPI)
        receive_directly((size_t)length, way == BY_TCP ? MSG_WAITALL : MSG_DONTWAIT);
    else if (rank == from)
        either_send(bytes, length, base + !rank, 1, 0);
    else
        either_recv(bytes, length, base + !rank, 1);
}

/* Seconds for each message: in a ping-pong, or with length 0 in a burst that one reply ends. */
static double sample(int length, int count, enum way way)
{
    move(0, 8, way);
    move(1, 8, way);

    double start = now_s();

    for (int i = 0; i < count; i++) {
        move(0, length ? length : 8, way);
        if (length || i == count - 1)
            move(1, length ? length : 8, way);
    }
    return (now_s() - start) / count / (length ? 2 : 1);
}

/* Rank 0 decides how many fit the time. */
static int choose_count(int length, double seconds, enum way way)
{
    int count = length ? 2 : 20;

    for (int round = 0; round < 2; round++) {
        double each = sample(length, count, way) * (length ? 2 : 1);

        count = (int)(seconds / (round == 0 ? 8 : 1) / each) + (length ? 1 : 20);
        memcpy(bytes, &count, sizeof(count));
        move(0, sizeof(count), way);
        memcpy(&count, bytes, sizeof(count));
    }
    return count;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(int length, double seconds)
{
    static const char *const names[WAYS] = {"impi", "tcp", "polled"};
    int ways = direct >= 0 ? WAYS : 1;
    double samples[WAYS][SAMPLES];
    int counts[WAYS];

    for (int way = 0; way < ways; way++)
        counts[way] = choose_count(length, seconds / SAMPLES, (enum way)way);
    for (int i = 0; i < SAMPLES * ways; i++)
        samples[i % ways][i / ways] = sample(length, counts[i % ways], (enum way)(i % ways));
    for (int way = 0; way < ways && rank == 0; way++) {
        qsort(samples[way], SAMPLES, sizeof(double), compare);
        printf("%s%d %.4f\n", names[way], length, samples[way][SAMPLES / 2] * 1e6);
    }
}

int main(int argc, char *argv[])
{
    static const int lengths[] = {8, 3000, 65536, 1 << 20, LONGEST, 0};
    int size = 0;

    either_init(&argc, &argv, &rank, &size);
    require(argc > 1 && size >= 2);
    base = size - 2;
    rank -= base;

    size_t rows =
        argc > 2 && strcmp(argv[2], "latency") == 0 ? 1 : sizeof(lengths) / sizeof(*lengths);

    if (argc > 2 && strcmp(argv[2], "tcp") == 0)
        connect_directly();
    for (size_t i = 0; i < rows && rank >= 0; i++)
        measure(lengths[i], strtod(argv[1], nullptr));
    fflush(stdout);
    either_finalize();
    return EXIT_SUCCESS;
}
