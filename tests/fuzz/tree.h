/* What the tree's target and its seeds agree on. */
#ifndef RIGGING_FUZZ_TREE_H
#define RIGGING_FUZZ_TREE_H

enum {
    NODES = 4,
    RANKS = 6
};

enum deed {
    DEED_DELIVER, /* the agent's position, or NODES for the root; the link; the type; the body */
    DEED_ENTER,   /* a mask of ranks, then their call's kind, size and root */
    DEED_CALL_ROOT,
    DEED_ANSWER_NODE, /* as it joins */
    DEED_WAIT,
    DEEDS
};

#endif
