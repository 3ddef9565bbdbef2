#include "fabric/slurm/adapters.h"

#include "fabric/model/label.h"

static void set_node(struct device *device, const node_info_t *node)
{
    fabric_set_text(&device->node, node ? node->name : "", FABRIC_TEXT_MAX);
}

void adapters_map(struct fabric *fabric, const struct board *board)
{
    struct note note;

    FOR_EACH_DEVICE (device, fabric) {
        const node_info_t *described = board_find(board, label_host(device).text);

        if (device->kind == DEVICE_ADAPTER)
            set_node(device, described ? described : board_find(board, device->node));
    }
    for (uint32_t i = 0; i < board->nodes->record_count; i++) {
        const node_info_t *node = &board->nodes->node_array[i];
        const char *guids =
            node->name && note_find(node->comment, NOTE_NODE_TAG, &note) ? note_guids(&note) : "";

        for (uint64_t guid = 0; (guid = note_take_guid(&guids)) != 0;) {
            struct device *device = fabric_find(fabric, guid);

            /* An adapter that was moved names its new host before the old one next reports. */
            if (device && device->kind == DEVICE_ADAPTER &&
                !board_find(board, label_host(device).text))
                set_node(device, node);
        }
    }
}
