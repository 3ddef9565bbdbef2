/* Slurm's records of its nodes. Call slurm_init first. */
#ifndef RIGGING_BOARD_H
#define RIGGING_BOARD_H

#include "common/error.h"
#include "fabric/slurm/note.h"

#include <slurm/slurm.h>

struct board {
    node_info_msg_t *nodes; /* a record with no name stands for none */
    struct alias *aliases;
    struct alias *by_name;
};

/* One node, or with nullptr all. Clear it even after a failure. */
int board_load(struct board *board, const char *node, struct error *err);
void board_clear(struct board *board);

/* By its name, or else its host's, in any letter case and with any domain. */
node_info_t *board_find(const struct board *board, const char *name);

/* Send one update. */
int board_update(update_node_msg_t *update, struct error *err);

/* Put a note in a node's comment as it is now, or with nullptr remove the one that has the tag. */
int board_post(const char *node, const char *tag, const struct note *note, struct error *err);

/* Say why the last call to slurmctld failed. */
int board_fail(struct error *err, const char *action, const char *subject);

#endif
