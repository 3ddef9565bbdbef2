/* The calls of rigging_impi.h, but for those of session.c. */
#include "mpi/impi/client/world.h"

int impi_rank(void)
{
    return world.atlas ? world.rank : session_check();
}

int impi_size(void)
{
    return world.atlas ? (int)world.atlas->proc_count : session_check();
}

int impi_clients(void)
{
    return world.atlas ? (int)world.atlas->client_count : session_check();
}

int impi_tag_limit(void)
{
    return world.atlas ? (int)world.atlas->tag_limit : session_check();
}

static int check_envelope(int rank, int tag, int context, bool takes_wildcards)
{
    int lowest = takes_wildcards ? -1 : 0;

    if (!world.atlas || world.is_broken)
        return session_check();
    if (rank < lowest || rank >= (int)world.atlas->proc_count)
        return session_refuse(IMPI_ERROR_USAGE, "there is no rank %d in a world of %u", rank,
                              world.atlas->proc_count);
    if (tag < lowest || tag > (int)world.atlas->tag_limit || context < 0)
        return session_refuse(IMPI_ERROR_USAGE, "tag %d or context %d is out of range", tag,
                              context);
    return 0;
}

int impi_host_of(int rank)
{
    int result = check_envelope(rank, 0, 0, false);

    return result < 0 ? result : (int)atlas_procs(world.atlas)[rank].host;
}

int impi_client_of(int rank)
{
    int host = impi_host_of(rank);

    return host < 0 ? host : (int)world.atlas->hosts[host].client;
}

/* With type PACKET_TYPES, a receive. */
static int start(enum packet_type type, const void *bytes, size_t size, int peer, int tag,
                 int context, struct impi_request **request)
{
    int result = check_envelope(peer, tag, context, type == PACKET_TYPES);

    if (result == 0 && (!request || (!bytes && size > 0)))
        return session_refuse(IMPI_ERROR_USAGE, "the buffer or the request is NULL");
    if (result < 0)
        return result;

    struct impi_request *fresh = *request = pool_take();

    if (!fresh)
        return session_refuse(IMPI_ERROR_MEMORY, "there is no memory for a request");
    fresh->type = type;
    fresh->bytes = (uint8_t *)bytes;
    fresh->size = size;
    fresh->peer = peer;
    fresh->tag = tag;
    fresh->context = context;
    if (type == PACKET_TYPES)
        return receive_start(fresh);
    fresh->status = (struct impi_status){world.rank, tag, size, false};
    send_start(fresh);
    return 0;
}

int impi_isend(const void *bytes, size_t length, int destination, int tag, int context,
               struct impi_request **request)
{
    return start(PACKET_DATA, bytes, length, destination, tag, context, request);
}

int impi_issend(const void *bytes, size_t length, int destination, int tag, int context,
                struct impi_request **request)
{
    return start(PACKET_DATASYNC, bytes, length, destination, tag, context, request);
}

int impi_irecv(void *buffer, size_t size, int source, int tag, int context,
               struct impi_request **request)
{
    return start(PACKET_TYPES, buffer, size, source, tag, context, request);
}

/* While the caller waits, it cannot send itself what a receive from anyone still lacks. */
static bool is_settled(void *arg)
{
    const struct impi_request *request = arg;

    return request_is_complete(arg) || receive_is_hopeless(request->peer);
}

static int conclude(struct impi_request **handle, struct impi_status *status)
{
    struct impi_request *request = *handle;
    int result = request->result;

    if (request->is_cancelling) {
        /* Its peer finished first; with no match by then, there will be none. */
        request->status.cancelled = request->stage == STAGE_OFFERED;
    } else if (request->stage != STAGE_DONE) {
        receive_cancel(request);
        request->status.cancelled = false;
        result = IMPI_ERROR_FINISHED;
    }
    if (result == IMPI_ERROR_TRUNCATED)
        session_refuse(result, "a message of %zu bytes from rank %d does not fit a buffer of %zu",
                       request->status.length, request->peer, request->size);
    else if (result < 0 && request->peer == IMPI_ANY_SOURCE)
        session_refuse(result, "every other rank has finished");
    else if (result < 0)
        session_refuse(result, "rank %d of client %d has finished", request->peer,
                       impi_client_of(request->peer));
    if (status)
        *status = request->status;
    pool_give(request);
    *handle = nullptr;
    return result;
}

static int end(struct impi_request **request, bool may_block, struct impi_status *status)
{
    int result = session_check();

    if (result == 0 && (!request || (*request && (*request)->stage == STAGE_FREE)))
        return session_refuse(IMPI_ERROR_USAGE, "that is not a live request");
    if (result < 0 || !*request) {
        if (status)
            *status = (struct impi_status){IMPI_ANY_SOURCE, IMPI_ANY_TAG, 0, false};
        return result;
    }

    bool (*holds)(void *) =
        may_block || (*request)->peer != IMPI_ANY_SOURCE ? is_settled : request_is_complete;

    result = session_await(holds, *request, may_block);
    return result == 0 && holds(*request) ? conclude(request, status) : result;
}

int impi_wait(struct impi_request **request, struct impi_status *status)
{
    return end(request, true, status);
}

int impi_test(struct impi_request **request, int *is_done, struct impi_status *status)
{
    int result = end(request, false, status);

    if (is_done)
        *is_done = request && !*request;
    return result;
}

int impi_cancel(struct impi_request *request)
{
    int result = session_check();

    if (result == 0 && (!request || request->stage == STAGE_FREE))
        return session_refuse(IMPI_ERROR_USAGE, "that is not a live request");
    if (result == 0 && !request->is_send)
        receive_cancel(request);
    return result == 0 && request->is_send ? send_cancel(request) : result;
}

int impi_send(const void *bytes, size_t length, int destination, int tag, int context)
{
    struct impi_request *request = nullptr;
    int result = check_envelope(destination, tag, context, false);

    if (result < 0 || (bytes && send_at_once(bytes, length, destination, tag, context)))
        return result;
    result = impi_isend(bytes, length, destination, tag, context, &request);
    return result < 0 ? result : impi_wait(&request, nullptr);
}

int impi_ssend(const void *bytes, size_t length, int destination, int tag, int context)
{
    struct impi_request *request = nullptr;
    int result = impi_issend(bytes, length, destination, tag, context, &request);

    return result < 0 ? result : impi_wait(&request, nullptr);
}

int impi_recv(void *buffer, size_t size, int source, int tag, int context,
              struct impi_status *status)
{
    struct impi_request *request = nullptr;
    int result = check_envelope(source, tag, context, true);

    if (result < 0 || (buffer && receive_at_once(buffer, size, source, tag, context, status)))
        return result;
    result = impi_irecv(buffer, size, source, tag, context, &request);
    return result < 0 ? result : impi_wait(&request, status);
}

struct search {
    int source;
    int tag;
    int context;
    const struct letter *found;
};

/* The letters that were there have been searched, and each step adds at most one. */
static bool has_found(void *arg)
{
    struct search *search = arg;

    if (!search->found && world.letters &&
        receive_matches(&world.letters->prev->packet, search->source, search->tag, search->context))
        search->found = world.letters->prev;
    return search->found || receive_is_hopeless(search->source);
}

static int probe(struct search search, int *is_found, struct impi_status *status)
{
    int result = check_envelope(search.source, search.tag, search.context, true);

    if (result < 0)
        return result;
    search.found = receive_find(search.source, search.tag, search.context);
    result = session_await(has_found, &search, !is_found);
    if (search.found && status)
        *status = receive_status(&search.found->packet);
    if (is_found)
        *is_found = search.found != nullptr;
    else if (result == 0 && !search.found)
        return session_refuse(IMPI_ERROR_FINISHED,
                              "no rank is left that could send such a message");
    return result;
}

int impi_probe(int source, int tag, int context, struct impi_status *status)
{
    return probe((struct search){source, tag, context, nullptr}, nullptr, status);
}

int impi_iprobe(int source, int tag, int context, int *is_found, struct impi_status *status)
{
    int unwanted = 0;

    return probe((struct search){source, tag, context, nullptr}, is_found ? is_found : &unwanted,
                 status);
}
