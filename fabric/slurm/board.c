#include "fabric/slurm/board.h"

#include "common/must.h"

#include <ctype.h>
#include <errno.h>
#include <slurm/slurm_errno.h>

struct alias {
    char name[72];
    node_info_t *node;
    UT_hash_handle hh;
};

int board_fail(struct error *err, const char *action, const char *subject)
{
    bool is_denied = errno == ESLURM_USER_ID_MISSING || errno == ESLURM_ACCESS_DENIED;

    return error_set(err, "slurmctld did not %s %.200s: %s%s", action, subject,
                     slurm_strerror(errno), is_denied ? ". Run as root" : "");
}

static struct alias *look_up(const struct board *board, const char *name, const char *ends,
                             struct alias *key)
{
    size_t length = strcspn(name, ends);
    struct alias *found = nullptr;

    memset(key->name, 0, sizeof(key->name));
    for (size_t i = 0; i < length && i < sizeof(key->name) - 1; i++)
        key->name[i] = (char)tolower((uint8_t)name[i]);
    HASH_FIND_STR(board->by_name, key->name, found);
    return found;
}

int board_load(struct board *board, const char *node, struct error *err)
{
    *board = (struct board){};
    if ((node ? slurm_load_node_single(&board->nodes, (char *)node, SHOW_ALL)
              : slurm_load_node(0, &board->nodes, SHOW_ALL)) != SLURM_SUCCESS)
        return board_fail(err, "describe", node ? node : "the nodes");

    size_t count = board->nodes->record_count;

    board->aliases = must_allocate(2 * count, sizeof(*board->aliases));
    for (size_t i = 0; i < 2 * count; i++) {
        struct alias *alias = &board->aliases[i];

        alias->node = &board->nodes->node_array[i < count ? i : i - count];

        const char *name = i < count ? alias->node->name : alias->node->node_hostname;

        if (alias->node->name && name && !look_up(board, name, i < count ? "" : ".", alias))
            HASH_ADD_STR(board->by_name, name, alias);
    }
    return 0;
}

void board_clear(struct board *board)
{
    HASH_CLEAR(hh, board->by_name);
    free(board->aliases);
    if (board->nodes)
        slurm_free_node_info_msg(board->nodes);
    *board = (struct board){};
}

node_info_t *board_find(const struct board *board, const char *name)
{
    struct alias key;
    const struct alias *found = look_up(board, name, "", &key);

    if (!found)
        found = look_up(board, name, ".", &key);
    return found ? found->node : nullptr;
}

int board_update(update_node_msg_t *update, struct error *err)
{
    return slurm_update_node(update) == SLURM_SUCCESS
               ? 0
               : board_fail(err, "update", update->node_names);
}

/* An update replaces the whole field, so it is read at the last moment. */
int board_post(const char *node, const char *tag, const struct note *note, struct error *err)
{
    struct board board;
    update_node_msg_t update;
    int result = board_load(&board, node, err);
    const node_info_t *record = result == 0 ? board_find(&board, node) : nullptr;

    slurm_init_update_node_msg(&update);
    update.node_names = (char *)node;
    if (record)
        update.comment = note ? note_put(record->comment, note) : note_remove(record->comment, tag);
    if (update.comment)
        result = board_update(&update, err);
    free(update.comment);
    board_clear(&board);
    return result;
}
