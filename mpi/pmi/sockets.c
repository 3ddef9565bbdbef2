#include "mpi/pmi/sockets.h"

#include "common/local.h"
#include "common/must.h"
#include "common/stream.h"
#include "mpi/coll/fate.h"
#include "mpi/pmi/server.h"
#include "mpi/pmi/wire.h"

#include <event2/util.h>
#include <sys/socket.h>

enum {
    UNREAD_MAX = 16 * PMI_WIRE_MAX
};

struct line {
    struct pmi_sockets *sockets;
    uint32_t local;
    struct stream *stream;
};

struct pmi_sockets {
    struct world *world;
    struct pmi_server *server;
    struct line *lines;
};

static void send_reply(void *arg, uint32_t local, const char *bytes, size_t length, int fd)
{
    struct pmi_sockets *sockets = arg;
    struct stream *stream = sockets->lines[local].stream;

    if (stream_backlog(stream) > UNREAD_MAX) {
        fate_report(sockets->world->tree, local,
                    &(struct failure){FAILURE_CAUSE,
                                      1,
                                      {"does not read the replies to its PMI requests. Only its "
                                       "MPI library may use PMI_FD"}});
    } else if (fd < 0 || stream_backlog(stream) > 0 ||
               local_send(stream->fd, bytes, length, &fd, 1) < 0) {
        stream_put(stream, bytes, length);
        stream_flush(stream);
    }
}

/* Small reads are the cheaper, so the limit is raised only for a message that needs it. */
static void read_on(void *arg, uint32_t local)
{
    struct stream *stream = ((struct pmi_sockets *)arg)->lines[local].stream;

    stream_limit(stream, evbuffer_get_length(stream->input) < STREAM_READ_AHEAD ? STREAM_READ_AHEAD
                                                                                : PMI_WIRE_MAX);
}

static void on_input(void *arg)
{
    struct line *line = arg;

    pmi_server_input(line->sockets->server, line->local, line->stream->input);
    read_on(line->sockets, line->local);
}

int pmi_sockets_open(struct pmi_sockets *sockets, uint32_t local, struct buffer *environment,
                     struct error *err)
{
    struct line *line = &sockets->lines[local];
    int pair[2];

    if (line->stream || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket for PMI: %m. Ask your admin to raise slurmd's "
                              "limit on descriptors");
    evutil_make_socket_nonblocking(pair[0]);
    *line = (struct line){
        sockets, local,
        stream_create(sockets->world->base, pair[0], STREAM_READ_AHEAD, on_input, line)};
    buffer_put_format(environment, "PMI_RANK=%u", world_rank(sockets->world, local));
    buffer_put_format(environment, "PMI_SIZE=%u", tree_shape(sockets->world->tree)->ranks);
    /* MPICH 5 refuses to choose between PMI and PMIx. A user's MPIR_CVAR_PMI_VERSION still wins. */
    buffer_put_string(environment, "?MPICH_PMI_VERSION=1");
    buffer_put_string(environment, "+LD_LIBRARY_PATH=" PMI_LIBRARY_DIR);
    buffer_put_string(environment, "?I_MPI_PMI_LIBRARY=" PMI_LIBRARY_DIR "/libpmi2.so.0");
    return pair[1];
}

void pmi_sockets_resume(struct pmi_sockets *sockets)
{
    pmi_server_resume(sockets->server);
}

/* Its last words may be an abort. */
void pmi_sockets_exited(struct pmi_sockets *sockets, uint32_t local, int status)
{
    struct line *line = &sockets->lines[local];

    if (!line->stream)
        return;
    stream_read(line->stream);
    on_input(line);
    pmi_server_exited(sockets->server, local, status);
}

struct pmi_sockets *pmi_sockets_create(struct world *world)
{
    static const struct pmi_server_ops ops = {send_reply, read_on};
    struct pmi_sockets *sockets = must_allocate(1, sizeof(*sockets));

    *sockets = (struct pmi_sockets){world, pmi_server_create(world, &ops, sockets),
                                    must_allocate(world->local_count, sizeof(struct line))};
    return sockets;
}

void pmi_sockets_destroy(struct pmi_sockets *sockets)
{
    pmi_server_destroy(sockets->server);
    for (uint32_t local = 0; local < sockets->world->local_count; local++)
        stream_destroy(sockets->lines[local].stream);
    free(sockets->lines);
    free(sockets);
}
