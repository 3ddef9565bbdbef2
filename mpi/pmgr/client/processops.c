/* A plain blocking server, for launchers other than srun. */
#include "mpi/pmgr/client/channel.h"
#include "mpi/pmgr/client/pmgr_collective_mpirun.h"
#include "mpi/pmgr/wire.h"

#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* One collective. */
struct round {
    const int *fds;
    uint32_t ranks;
    struct wire_request first; /* rank 0's request */
    uint8_t *pool;
    struct error err; /* continues "rank 2 " */
};

/* The acknowledgement spares clients that write field by field a 40 ms stall. */
static int read_bytes(struct round *round, uint32_t rank, void *bytes, size_t length)
{
    const int on = 1;

    setsockopt(round->fds[rank], IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
    if (pmgr_read_fd(round->fds[rank], bytes, (int)length) < 0)
        return error_set(&round->err, "dropped its connection");
    return 0;
}

static int read_header(struct round *round, uint32_t rank, struct wire_request *request)
{
    const struct wire_sender sender = {.rank = rank, .ranks = round->ranks};
    uint8_t header[WIRE_HEADER_WORDS * sizeof(int32_t)];
    size_t held = 0;

    while (true) {
        int parsed = wire_parse_request(reader_of(header, held), &sender, request, &round->err);

        if (parsed < 0)
            return -1;
        if (parsed == 0) {
            if (read_bytes(round, rank, header + held, request->header_length - held) < 0)
                return -1;
            held = request->header_length;
        } else if (request->op == WIRE_OPEN) {
            held = 0;
        } else if (request->op == WIRE_ABORT) {
            return error_set(&round->err, "aborted with code %d", request->code);
        } else {
            return 0;
        }
    }
}

static int read_request(struct round *round, uint32_t rank)
{
    struct wire_request request;

    if (read_header(round, rank, &request) < 0)
        return -1;
    if (rank == 0) {
        round->first = request;
        round->pool = pmgr_malloc(pattern_pool_length(&request.call, round->ranks), "a collective");
    }
    if (request.op != round->first.op || request.call.root != round->first.call.root ||
        request.call.size != round->first.call.size)
        return error_set(&round->err, "did not make the same call as rank 0");
    return read_bytes(round, rank,
                      round->pool + pattern_input_start(&request.call, round->ranks, rank),
                      request.input_length);
}

static int send_reply(struct round *round, uint32_t rank)
{
    const struct pattern_call *call = &round->first.call;
    int32_t barrier = WIRE_BARRIER;
    struct iovec reply[2] = {{round->pool, pattern_output_length(call, round->ranks, rank)}};
    uint8_t *own = nullptr;

    if (call->kind == PATTERN_BARRIER) {
        reply[0] = (struct iovec){&barrier, sizeof(barrier)};
    } else if (!pattern_shares_pool(call->kind)) {
        own = pmgr_malloc(reply[0].iov_len, "a reply");
        pattern_extract(call, round->ranks, rank, round->pool, own);
        reply[0].iov_base = own;
    }

    int result = channel_write(round->fds[rank], reply);

    free(own);
    return result < 0 ? error_set(&round->err, "dropped its connection") : 0;
}

static int for_each_rank(struct round *round, int (*step)(struct round *round, uint32_t rank))
{
    for (uint32_t rank = 0; rank < round->ranks; rank++) {
        if (step(round, rank) < 0) {
            pmgr_error("rank %u %s", rank, round->err.text);
            return -1;
        }
    }
    return 0;
}

int pmgr_processops(const int *fds, int ranks)
{
    bool closed = false;

    pmgr_me = -2;
    if (!fds || ranks < 1)
        return PMGR_FAILURE;
    while (!closed) {
        struct round round = {.fds = fds, .ranks = (uint32_t)ranks};
        int result = for_each_rank(&round, read_request);

        closed = round.first.op == WIRE_CLOSE;
        if (result == 0 && !closed)
            result = for_each_rank(&round, send_reply);
        free(round.pool);
        if (result < 0)
            return PMGR_FAILURE;
    }
    for (int rank = 0; rank < ranks; rank++)
        close(fds[rank]);
    return PMGR_SUCCESS;
}
