/*
 * What --impi preloads. A program may load its MPI late, as Python does, so the build of the layer
 * is chosen at the first call. MPI's arguments are all integers or pointers, and pass through as
 * words. Every call that mpi.h gives a communicator or a group is here: it is the layer's own, or
 * harmless, or guarded.
 */
#include "mpi/impi/layer/gate.h"

#include "common/array.h"
#include "mpi/impi/duct.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FORTRAN                                                                                    \
    "MPI's Fortran bindings go around the layer that joins the jobs; call MPI from C only"

static const struct {
    const char *library;
    const char *layer;
} abis[] = {
    {"libmpi.so.40", LAYER_DIR "/openmpi.so"},
    {"libmpi.so.12", LAYER_DIR "/mpich.so"},
    {"libmpich.so.12", LAYER_DIR "/mpich.so"},
};

/* They concern only the handle, which is that of the communicator's part in this client. */
static const char harmless[] =
    " MPI_Attr_put MPI_Attr_delete MPI_Comm_set_attr MPI_Comm_delete_attr MPI_Comm_get_name"
    " MPI_Comm_set_name MPI_Comm_get_errhandler MPI_Comm_set_errhandler MPI_Comm_call_errhandler"
    " MPI_Errhandler_get MPI_Errhandler_set MPI_Comm_get_info MPI_Comm_set_info MPI_Comm_test_inter"
    " MPI_Topo_test MPI_Comm_split_type MPI_Pack MPI_Unpack MPI_Pack_size MPI_Pack_c MPI_Unpack_c"
    " MPI_Pack_size_c MPI_Comm_c2f MPI_Abort ";

static void *mpi = RTLD_NEXT;
static void *layer; /* nullptr outside --impi, as in a spawned step */
static typeof(layer_guard) *guard;

[[noreturn]] static void stop(const char *why, const char *detail)
{
    fprintf(stderr, "rigging: IMPI: %s cannot join the world: %s%s\n",
            program_invocation_short_name, why, detail);
    _exit(EXIT_FAILURE);
}

static int is_fortran(struct dl_phdr_info *object, size_t, void *)
{
    return strstr(object->dlpi_name, "/libmpi_mpifh") ||
           strstr(object->dlpi_name, "/libmpichfort") || strstr(object->dlpi_name, "/libmpifort");
}

static void load(void)
{
    size_t abi = 0;
    void *found = nullptr;

    /* The layer takes MPI's symbols from whichever copy the program has. */
    while (abi < ARRAY_LENGTH(abis) &&
           !(found = dlopen(abis[abi].library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL)))
        abi++;
    mpi = found ? found : mpi;
    if (!getenv(DUCT_VARIABLE))
        return;
    if (!found)
        stop("its MPI has the ABI of neither MPICH nor Open MPI", "");
    if (dl_iterate_phdr(is_fortran, nullptr))
        stop(FORTRAN, "");
    layer = dlopen(abis[abi].layer, RTLD_LAZY);
    if (!layer)
        stop("ask your admin to build slurm-rigging with its MPI installed: ", dlerror());
    guard = (typeof(guard))dlsym(layer, "layer_guard");
}

struct slot {
    struct gate_call call;
    void *_Atomic direct; /* at first, and for a guarded call, the way through admit */
    void *_Atomic guarded;
};

static void resolve(struct slot *slot)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct gate_call *call = &slot->call;
    char name[96];

    pthread_once(&once, load);
    snprintf(name, sizeof(name), GATE_PREFIX "%s", call->name);

    void *own = layer ? dlsym(layer, name) : nullptr;

    if (own) {
        slot->direct = own;
        return;
    }

    void *native = dlsym(mpi, call->name);

    if (!native)
        stop("its MPI has no ", call->name);
    snprintf(name, sizeof(name), " %s ", call->name);
    if (layer && (call->comms || call->groups || call->has_requests) && !strstr(harmless, name))
        slot->guarded = native;
    else
        slot->direct = native;
}

static void *admit(struct slot *slot, const intptr_t *arguments)
{
    if (!slot->guarded)
        resolve(slot);
    if (!slot->guarded)
        return slot->direct;
    guard(&slot->call, arguments);
    return slot->guarded;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CALL(name, comms, groups, has_requests, parameters, ...)                                   \
    int name parameters;                                                                           \
    static int admit_##name parameters;                                                            \
    static struct slot slot_##name = {{#name, comms, groups, has_requests},                        \
                                      .direct = (void *)admit_##name};                             \
    static int admit_##name parameters                                                             \
    {                                                                                              \
        return ((typeof(name) *)admit(&slot_##name, (const intptr_t[]){__VA_ARGS__}))(             \
            __VA_ARGS__);                                                                          \
    }                                                                                              \
    int name parameters                                                                            \
    {                                                                                              \
        return ((typeof(name) *)slot_##name.direct)(__VA_ARGS__);                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#include "mpi-calls.h"

/* Fortran's MPI_Init may go straight to PMPI_Init, under any of these names. */
#define FORTRAN_INIT(name)                                                                         \
    void name(void *first, void *second, void *third);                                             \
    void name(void *first, void *second, void *third)                                              \
    {                                                                                              \
        ((typeof(name) *)admit_fortran(#name))(first, second, third);                              \
    }

static void *admit_fortran(const char *name)
{
    if (getenv(DUCT_VARIABLE))
        stop(FORTRAN, "");
    return dlsym(RTLD_NEXT, name);
}

FORTRAN_INIT(mpi_init_)
FORTRAN_INIT(mpi_init__)
FORTRAN_INIT(mpi_init_f08_)
FORTRAN_INIT(mpi_init_thread_)
FORTRAN_INIT(mpi_init_thread__)
FORTRAN_INIT(mpi_init_thread_f08_)
