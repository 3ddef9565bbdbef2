/* Every two ranks exchange what works in LAM: any length, a burst, and Ssend with tag 0. */
#include "tests/programs/either.h"

#include <string.h>

enum {
    LONGEST = 3000001,
    BURST = 45
};

static unsigned char out[LONGEST];
static unsigned char in[LONGEST];

static void pass(int rank, int from, int to, int length, int tag)
{
    for (int i = 0; i < length && (rank == from || rank == to); i++)
        out[i] = (unsigned char)(i * 7 + i / 251 + from + 3 * to + tag);
    if (rank == from)
        either_send(out, length, to, tag, tag == 0);
    if (rank == to &&
        (either_recv(in, LONGEST, from, tag) != length || memcmp(in, out, (size_t)length) != 0)) {
        printf("WRONG RESULT: %d bytes from %d to %d\n", length, from, to);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char *argv[])
{
    static const int lengths[] = {0, 4, 65536, 65537, 150000, LONGEST};
    int rank = 0;
    int size = 0;

    either_init(&argc, &argv, &rank, &size);
    for (int pair = 0; pair < size * size; pair++) {
        int from = pair / size;
        int to = pair % size;

        for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths) && from != to; i++)
            pass(rank, from, to, lengths[i], (int)i + 1);
        for (int i = 0; i <= BURST && from != to; i++)
            pass(rank, from, to, i, BURST - i);
    }
    printf("rank %d of %d: ok\n", rank, size);
    fflush(stdout);
    either_finalize();
    return EXIT_SUCCESS;
}
