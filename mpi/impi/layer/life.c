/* Starting, ending and failing. */
#include "common/local.h"
#include "mpi/impi/layer/gate.h"
#include "mpi/impi/layer/layer.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FAILURE_PATIENCE_MS = 5000
};

struct layer layer;

/* The step is ended with this rank in it, so that MPI's own complaints do not bury the cause. */
void layer_fail(const char *format, ...)
{
    char text[256];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    fflush(nullptr);
    if (world.atlas) {
        session_break(IMPI_ERROR_BROKEN, "%s", text);
        local_await(world.socket, 0, FAILURE_PATIENCE_MS);
    } else {
        fprintf(stderr, "rigging: IMPI: this rank %s\n", text);
    }
    _exit(EXIT_FAILURE);
}

void layer_check(int result)
{
    if (result < 0)
        layer_fail("cannot go on: %s", impi_error());
}

int layer_raise(const struct span *span, int code)
{
    if (code != MPI_SUCCESS)
        PMPI_Comm_call_errhandler(span->handle, code);
    return code;
}

[[gnu::visibility("default")]] void layer_guard(const struct gate_call *call,
                                                const intptr_t *arguments)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (call->has_requests && !request_are_native((int)arguments[0], (MPI_Request *)arguments[1]))
        layer_fail("called %s with requests that reach across clients, which does not work. Ask "
                   "for each by itself",
                   call->name);
    for (unsigned i = 0; (call->comms | call->groups) >> i; i++) {
        /* NOLINTBEGIN(performance-no-int-to-ptr): Open MPI's handles are pointers */
        if ((call->comms >> i & 1 && span_of((MPI_Comm)arguments[i])) ||
            (call->groups >> i & 1 && group_spans((MPI_Group)arguments[i])))
            layer_fail("called %s, which does not work across clients. Use it on a communicator "
                       "that lies within one",
                       call->name);
        /* NOLINTEND(performance-no-int-to-ptr) */
    }
}

/* Open MPI before 5 names IMPI's keys, but would hand their numbers out. */
static void reserve_native_keys(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;

    PMPI_Get_library_version(version, &length);
    layer.has_native_keys = fnmatch("Open MPI v[34].*", version, 0) == 0;
    for (int keyval = 0; layer.has_native_keys && keyval < OPEN_MPI_IMPI_KEYS + 3;)
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
}

static void make_world(void)
{
    int size = impi_size();
    int *worlds = must_allocate((size_t)size, sizeof(*worlds));
    int own_size = 0;
    int native_size = 0;
    int native_rank = 0;

    for (int rank = 0; rank < size; rank++) {
        worlds[rank] = rank;
        own_size += span_native_of(rank) >= 0;
    }
    PMPI_Comm_size(MPI_COMM_WORLD, &native_size);
    PMPI_Comm_rank(MPI_COMM_WORLD, &native_rank);
    if (native_size != own_size || native_rank != span_native_of(world.rank))
        layer_fail("is rank %d of %d to its own MPI, which has not found the rest of its step. Add "
                   "--mpi=auto",
                   native_rank, native_size);
    reserve_native_keys();
    if (world.atlas->client_count == 1) {
        free(worlds);
        return;
    }
    layer.self = span_make_private(MPI_COMM_SELF, 1, (const int[]){0});
    layer.next_context = 2;
    layer.world = span_create(MPI_COMM_WORLD, worlds, size, 0, nullptr);
    helper_start();
}

/* It joins first: the agent fails a task that starts MPI without having joined. */
OVERRIDE(MPI_Init_thread)(int *argc, char ***argv, int required, int *provided)
{
    layer_check(impi_init());

    int result = PMPI_Init_thread(argc, argv, MIN(required, MPI_THREAD_SERIALIZED), provided);

    if (result == MPI_SUCCESS)
        make_world();
    *provided = MIN(*provided, MPI_THREAD_SERIALIZED);
    return result;
}

OVERRIDE(MPI_Init)(int *argc, char ***argv)
{
    int provided = 0;

    return layer_MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

OVERRIDE(MPI_Query_thread)(int *provided)
{
    int result = PMPI_Query_thread(provided);

    *provided = MIN(*provided, MPI_THREAD_SERIALIZED);
    return result;
}

/* MPI_COMM_SELF's attributes are deleted within the native call, and may still communicate. */
OVERRIDE(MPI_Finalize)(void)
{
    if (layer.world) {
        op_flush();
        helper_demand(1);
    }

    int result = PMPI_Finalize();

    if (layer.world)
        helper_stop();
    layer.world = nullptr;
    layer_check(impi_finalize());
    return result;
}

[[gnu::visibility("default")]] int layer_MPI_Session_init(void);
int layer_MPI_Session_init(void)
{
    layer_fail("called MPI_Session_init, which would not see the other clients. Use MPI_Init");
}
