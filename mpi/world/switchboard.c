#include "mpi/world/switchboard.h"

#include "common/loop.h"
#include "common/stream.h"
#include "mpi/world/helper.h"

#include <stdio.h>
#include <sys/queue.h>
#include <sys/socket.h>

enum {
    SURVEY_TIMEOUT_MS = 60000,
    SURVEY_LENGTH_MAX = 16 << 20,
    KEEP_ALIVE_S = 120
};

enum peer_state {
    PEER_SOUGHT, /* the next survey is to tell where it is */
    PEER_DIALLED,
    PEER_OPEN,
    PEER_GONE
};

/* A letter that has not been sent, or a request that has not been answered. */
struct errand {
    TAILQ_ENTRY(errand) entry;
    struct letter letter; /* without its body */
    struct buffer *unsent;
};

struct peer {
    LIST_ENTRY(peer) entry;
    struct switchboard *board;
    uint32_t step;
    enum peer_state state;
    bool was_open;
    struct doorbell *doorbell;
    struct link *link;
    TAILQ_HEAD(, errand) errands;
};

struct switchboard {
    struct event_base *base;
    uint32_t job;
    struct doorbell_place site;
    struct post *post;
    LIST_HEAD(, peer) peers; /* a step has two if each end dialled the other */
    void (*gone)(void *arg, uint32_t step);
    void *gone_arg;
    void (*surveyed)(void *arg);
    void *surveyed_arg;
    pid_t surveyor;
    struct stream *survey;
    struct event *survey_deadline;
    bool survey_again; /* it may have begun too early for some step */
    struct event *settle;
};

/* The most useful of the step's. */
static struct peer *find(const struct switchboard *board, uint32_t step)
{
    struct peer *best = nullptr;
    struct peer *peer = nullptr;

    LIST_FOREACH (peer, &board->peers, entry) {
        if (peer->step == step && (!best || best->state == PEER_GONE || peer->state == PEER_OPEN))
            best = peer;
    }
    return best;
}

static struct peer *add(struct switchboard *board, uint32_t step)
{
    struct peer *peer = must_allocate(1, sizeof(*peer));

    *peer = (struct peer){.board = board, .step = step};
    TAILQ_INIT(&peer->errands);
    LIST_INSERT_HEAD(&board->peers, peer, entry);
    return peer;
}

static void drop_errand(struct peer *peer, struct errand *errand)
{
    TAILQ_REMOVE(&peer->errands, errand, entry);
    buffer_release(errand->unsent);
    free(errand);
}

static void disconnect(struct peer *peer, bool answers)
{
    link_destroy(peer->link);
    doorbell_destroy(peer->doorbell);
    peer->link = nullptr;
    peer->doorbell = nullptr;
    peer->state = PEER_GONE;
    for (struct errand *errand = TAILQ_FIRST(&peer->errands), *next = nullptr; errand;
         errand = next) {
        const struct letter answer = letter_answer(&errand->letter, POST_MISSING, nullptr, 0);

        next = TAILQ_NEXT(errand, entry);
        drop_errand(peer, errand);
        if (answers && answer.box != POST_NOBODY)
            post_send(peer->board->post, &answer);
    }
}

static void on_closed(void *arg, struct link *, const char *)
{
    struct peer *peer = arg;

    disconnect(peer, true);
    peer->board->gone(peer->board->gone_arg, peer->step);
}

static void settle_errand(struct switchboard *board, uint32_t step, const struct letter *answer)
{
    struct errand *errand = nullptr;
    struct peer *peer = nullptr;

    LIST_FOREACH (peer, &board->peers, entry) {
        TAILQ_FOREACH (errand, &peer->errands, entry) {
            if (peer->step == step && errand->letter.answer_box == answer->box &&
                errand->letter.id == answer->id && errand->letter.from.rank == answer->to.rank) {
                drop_errand(peer, errand);
                return;
            }
        }
    }
}

static void on_message(void *arg, struct link *link, uint32_t type, struct reader *body)
{
    struct peer *peer = arg;
    struct letter letter;

    if (type != MESSAGE_LETTER || !letter_decode(body, &letter) ||
        letter.to.step != peer->board->site.step) {
        on_closed(peer, link, nullptr);
        return;
    }
    settle_errand(peer->board, peer->step, &letter);
    if (!post_send(peer->board->post, &letter) && letter.answer_box != POST_NOBODY) {
        const struct letter answer = letter_answer(&letter, POST_MISSING, nullptr, 0);

        post_send(peer->board->post, &answer);
    }
}

static void send_errands(struct peer *peer, struct errand *first)
{
    for (struct errand *errand = first, *next = nullptr; errand; errand = next) {
        next = TAILQ_NEXT(errand, entry);
        link_send(peer->link, MESSAGE_LETTER, errand->unsent);
        buffer_release(errand->unsent);
        errand->unsent = nullptr;
        if (errand->letter.answer_box == POST_NOBODY)
            drop_errand(peer, errand);
    }
}

static void open_peer(struct peer *peer, struct link *link)
{
    static const struct link_ops ops = {.message = on_message, .closed = on_closed};

    peer->link = link;
    peer->state = PEER_OPEN;
    peer->was_open = true;
    link_hand_over(link, &ops, peer);
    net_keep_alive(link_fd(link), KEEP_ALIVE_S);
    send_errands(peer, TAILQ_FIRST(&peer->errands));
}

static void on_answer(void *arg, struct link *link, const char *)
{
    struct peer *peer = arg;
    struct buffer *hello = buffer_create();

    buffer_put_u32(hello, peer->board->job);
    buffer_put_u32(hello, peer->board->site.step);
    if (link) {
        link_send(link, MESSAGE_HELLO, hello);
        open_peer(peer, link);
    } else {
        disconnect(peer, true);
    }
    buffer_release(hello);
    timer_soon(peer->board->settle);
}

bool switchboard_adopt(struct switchboard *board, struct link *link, struct reader *hello)
{
    uint32_t job = reader_u32(hello);
    uint32_t step = reader_u32(hello);
    struct peer *peer = find(board, step);

    if (!reader_finished(hello) || job != board->job)
        return false;
    open_peer(peer && peer->state == PEER_SOUGHT ? peer : add(board, step), link);
    return true;
}

void switchboard_dial(struct switchboard *board, uint32_t step, uint32_t srun_pid, const char *host)
{
    struct doorbell_place place = board->site;
    struct peer *peer = find(board, step);

    /* Slurm lists a step before its root agent listens. */
    if (step == board->site.step ||
        (peer && peer->state != PEER_SOUGHT && (peer->state != PEER_GONE || peer->was_open)))
        return;
    place.step = step;
    place.srun_pid = srun_pid;
    peer = peer ? peer : add(board, step);
    peer->state = PEER_DIALLED;
    peer->doorbell = doorbell_ring(board->base, &place, host, on_answer, peer);
}

static void on_settle(int, short, void *arg)
{
    struct switchboard *board = arg;
    struct peer *peer = nullptr;

    if (board->survey)
        return;
    LIST_FOREACH (peer, &board->peers, entry) {
        if (peer->state == PEER_DIALLED)
            return;
    }
    board->surveyed(board->surveyed_arg);
}

static void stop_survey(struct switchboard *board)
{
    event_del(board->survey_deadline);
    stream_destroy(board->survey);
    board->survey = nullptr;
    helper_collect(board->surveyor, 0);
}

static void end_survey(int, short, void *arg)
{
    struct switchboard *board = arg;
    struct peer *peer = nullptr;

    for (char *line = nullptr;
         (line = evbuffer_readln(board->survey->input, nullptr, EVBUFFER_EOL_LF)); free(line)) {
        char *rest = line;
        uint32_t step = (uint32_t)strtoul(rest, &rest, 10);
        uint32_t pid = (uint32_t)strtoul(rest, &rest, 10);

        switchboard_dial(board, step, pid, rest + (*rest == ' '));
    }
    stop_survey(board);
    if (board->survey_again) {
        switchboard_survey(board);
        return;
    }
    LIST_FOREACH (peer, &board->peers, entry) {
        if (peer->state == PEER_SOUGHT && !board->survey)
            disconnect(peer, true);
    }
    timer_soon(board->settle);
}

static void on_survey(void *arg)
{
    struct switchboard *board = arg;

    if (board->survey->ended)
        end_survey(-1, 0, board);
}

void switchboard_survey(struct switchboard *board)
{
    char job[16];
    int pair[2];

    board->survey_again = board->survey;
    if (board->survey)
        return;
    snprintf(job, sizeof(job), "%u", board->job);
    must_succeed(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
    board->surveyor =
        helper_start_srig("steps", job, (const int[]){pair[1], pair[1], STDERR_FILENO});
    close(pair[1]);
    evutil_make_socket_nonblocking(pair[0]);
    board->survey = stream_create(board->base, pair[0], SURVEY_LENGTH_MAX, on_survey, board);
    timer_start(board->survey_deadline, SURVEY_TIMEOUT_MS);
}

static bool forward(void *arg, struct letter *letter)
{
    struct switchboard *board = arg;
    struct peer *peer = find(board, letter->to.step);
    struct errand *errand = must_allocate(1, sizeof(*errand));

    if (!peer) {
        peer = add(board, letter->to.step);
        switchboard_survey(board);
    }
    *errand = (struct errand){.letter = *letter, .unsent = letter_encode(letter)};
    TAILQ_INSERT_TAIL(&peer->errands, errand, entry);
    if (peer->state == PEER_OPEN)
        send_errands(peer, errand);
    else if (peer->state == PEER_GONE)
        disconnect(peer, true);
    return true;
}

uint32_t switchboard_broadcast(struct switchboard *board, struct letter letter)
{
    struct peer *peer = nullptr;
    uint32_t count = 0;

    LIST_FOREACH (peer, &board->peers, entry) {
        if (peer->state != PEER_OPEN || find(board, peer->step) != peer)
            continue;
        letter.to = (struct post_address){peer->step, POST_ROOT};
        count += forward(board, &letter);
    }
    return count;
}

bool switchboard_is_gone(const struct switchboard *board, uint32_t step)
{
    const struct peer *peer = find(board, step);

    return peer && peer->state == PEER_GONE;
}

void switchboard_on_gone(struct switchboard *board, void (*gone)(void *arg, uint32_t step),
                         void *arg)
{
    board->gone = gone;
    board->gone_arg = arg;
}

void switchboard_on_surveyed(struct switchboard *board, void (*surveyed)(void *arg), void *arg)
{
    board->surveyed = surveyed;
    board->surveyed_arg = arg;
}

struct switchboard *switchboard_create(struct event_base *base, uint32_t job,
                                       const struct doorbell_place *site, struct post *post)
{
    struct switchboard *board = must_allocate(1, sizeof(*board));

    *board = (struct switchboard){.base = base, .job = job, .site = *site, .post = post};
    board->survey_deadline = timer_new(base, end_survey, board);
    board->settle = timer_new(base, on_settle, board);
    post_subscribe(post, POST_NOBODY, forward, board);
    return board;
}

void switchboard_destroy(struct switchboard *board)
{
    if (!board)
        return;
    for (struct peer *peer = LIST_FIRST(&board->peers), *next = nullptr; peer; peer = next) {
        next = LIST_NEXT(peer, entry);
        disconnect(peer, false);
        free(peer);
    }
    if (board->survey)
        stop_survey(board);
    event_free(board->survey_deadline);
    event_free(board->settle);
    free(board);
}
