/*
 * The messages of PMI-1, a line of KEY=VALUE between spaces, and of PMI-2, a length of six
 * characters and then KEY=VALUE; with each ';' of a value doubled. The first key is always cmd.
 * PMI-1's spawn has a line for each field instead. Shared by the agent and the client libraries.
 */
#ifndef RIGGING_PMI_WIRE_H
#define RIGGING_PMI_WIRE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PMI_WIRE_MAX = 64 * 1024,
    PMI_WIRE_NAME_MAX = 256, /* these three count a final NUL */
    PMI_WIRE_KEY_MAX = 256,
    PMI_WIRE_VALUE_MAX = 16 * 1024,
};

struct pmi_message {
    bool is_v2;
    size_t length;
    char fields[PMI_WIRE_MAX + 1]; /* a key and its value in turn, each ending in a NUL */
};

/* Read the first message. Returns its length, 0 if it is not all there, or -1 if it is not one. */
ssize_t pmi_wire_parse(const char *bytes, size_t length, struct pmi_message *message);

/* The first value with this key, or nullptr. */
const char *pmi_wire_field(const struct pmi_message *message, const char *key);

struct pmi_draft {
    bool is_v2;
    bool is_spoilt; /* too long, or a value that its version cannot carry */
    size_t length;
    char bytes[PMI_WIRE_MAX];
};

/* The command's name is the two texts, joined. */
void pmi_wire_begin(struct pmi_draft *draft, bool is_v2, const char *command, const char *suffix);
void pmi_wire_put(struct pmi_draft *draft, const char *key, const char *value);
void pmi_wire_put_number(struct pmi_draft *draft, const char *key, int64_t value);

/* Returns -1 if it is spoilt. */
int pmi_wire_end(struct pmi_draft *draft);

#endif
