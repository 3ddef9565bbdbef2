#include "mpi/pmi/wire.h"

#include "common/array.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define SPAWN_START "mcmd=spawn\n"
#define SPAWN_END "\nendcmd\n"

enum {
    PREFIX_LENGTH = 6
};

static void keep(struct pmi_message *message, const char *text, size_t length)
{
    memcpy(message->fields + message->length, text, length);
    message->length += length;
    message->fields[message->length++] = '\0';
}

/* Clients put these last, and some leave spaces in them. */
static bool takes_rest_of_line(const char *key)
{
    return strcmp(key, "value") == 0 || strcmp(key, "port") == 0 || strcmp(key, "message") == 0;
}

static const char *take_v1_value(const char *at, const char *end, const char *key,
                                 struct pmi_message *message)
{
    const char *space = takes_rest_of_line(key) ? nullptr : memchr(at, ' ', (size_t)(end - at));

    keep(message, at, (size_t)((space ? space : end) - at));
    for (at = space ? space : end; at < end && *at == ' ';)
        at++;
    return at;
}

static const char *take_v2_value(const char *at, const char *end, struct pmi_message *message)
{
    const char *stop = nullptr;

    while ((stop = memchr(at, ';', (size_t)(end - at))) && stop + 1 < end && stop[1] == ';') {
        keep(message, at, (size_t)(stop + 1 - at));
        message->length--;
        at = stop + 2;
    }
    if (!stop)
        return nullptr;
    keep(message, at, (size_t)(stop - at));
    return stop + 1;
}

static bool take_fields(const char *at, const char *end, struct pmi_message *message)
{
    message->length = 0;
    if (memchr(at, '\0', (size_t)(end - at)))
        return false;
    while (at && at < end) {
        const char *equals = memchr(at, '=', (size_t)(end - at));
        const char *key = message->fields + message->length;

        if (!equals)
            return false;
        keep(message, at, (size_t)(equals - at));
        at = message->is_v2 ? take_v2_value(equals + 1, end, message)
                            : take_v1_value(equals + 1, end, key, message);
    }
    return at && message->length > 0;
}

/* Nothing escapes a newline in an argument, so a line that is no field goes on with the last. */
static const char *spawn_field_equals(const char *line, const char *end)
{
    static const char *const keys[] = {"nprocs",      "execname", "totspawns",  "spawnssofar",
                                       "argcnt",      "arg",      "preput_num", "preput_key_",
                                       "preput_val_", "info_num", "info_key_",  "info_val_"};

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const char *at = line + strlen(keys[i]);

        if (at >= end || memcmp(line, keys[i], strlen(keys[i])) != 0)
            continue;
        while (at < end && *at >= '0' && *at <= '9')
            at++;
        if (*at == '=')
            return at;
    }
    return nullptr;
}

static ssize_t parse_spawn(const char *bytes, size_t length, struct pmi_message *message)
{
    const char *at = bytes + strlen(SPAWN_START);
    const char *last = memmem(at - 1, MIN(length, (size_t)PMI_WIRE_MAX) - (size_t)(at - 1 - bytes),
                              SPAWN_END, strlen(SPAWN_END));

    if (!last)
        return length < PMI_WIRE_MAX ? 0 : -1;
    if (memchr(bytes, '\0', (size_t)(last - bytes)))
        return -1;
    message->length = 0;
    keep(message, "cmd\0spawn", sizeof("cmd\0spawn") - 1);
    for (const char *end = nullptr; at <= last; at = end + 1) {
        end = rawmemchr(at, '\n');

        const char *equals = spawn_field_equals(at, end);

        if (equals)
            keep(message, at, (size_t)(equals - at));
        else
            message->fields[message->length - 1] = '\n';
        at = equals ? equals + 1 : at;
        keep(message, at, (size_t)(end - at));
    }
    return last + strlen(SPAWN_END) - bytes;
}

ssize_t pmi_wire_parse(const char *bytes, size_t length, struct pmi_message *message)
{
    char prefix[PREFIX_LENGTH + 1] = "";
    uint32_t body = 0;

    if (length == 0)
        return 0;
    message->is_v2 = bytes[0] == ' ' || (bytes[0] >= '0' && bytes[0] <= '9');
    if (length >= strlen(SPAWN_START) && memcmp(bytes, SPAWN_START, strlen(SPAWN_START)) == 0)
        return parse_spawn(bytes, length, message);
    if (!message->is_v2) {
        const char *end = memchr(bytes, '\n', MIN(length, (size_t)PMI_WIRE_MAX));

        if (!end)
            return length < PMI_WIRE_MAX ? 0 : -1;
        return take_fields(bytes, end, message) ? end + 1 - bytes : -1;
    }
    if (length < PREFIX_LENGTH)
        return 0;
    memcpy(prefix, bytes, PREFIX_LENGTH);
    if (text_parse_number(prefix, 1, PMI_WIRE_MAX - PREFIX_LENGTH, &body) < 0)
        return -1;
    if (length < PREFIX_LENGTH + body)
        return 0;
    return take_fields(bytes + PREFIX_LENGTH, bytes + PREFIX_LENGTH + body, message)
               ? (ssize_t)(PREFIX_LENGTH + body)
               : -1;
}

const char *pmi_wire_field(const struct pmi_message *message, const char *key)
{
    for (const char *at = message->fields; at < message->fields + message->length;) {
        const char *value = at + strlen(at) + 1;

        if (strcmp(at, key) == 0)
            return value;
        at = value + strlen(value) + 1;
    }
    return nullptr;
}

static void append(struct pmi_draft *draft, const char *text, size_t length)
{
    draft->is_spoilt |= length > sizeof(draft->bytes) - draft->length;
    if (draft->is_spoilt)
        return;
    memcpy(draft->bytes + draft->length, text, length);
    draft->length += length;
}

void pmi_wire_begin(struct pmi_draft *draft, bool is_v2, const char *command, const char *suffix)
{
    draft->is_v2 = is_v2;
    draft->is_spoilt = false;
    draft->length = is_v2 ? PREFIX_LENGTH : 0;
    append(draft, "cmd=", strlen("cmd="));
    append(draft, command, strlen(command));
    append(draft, suffix, strlen(suffix));
}

void pmi_wire_put(struct pmi_draft *draft, const char *key, const char *value)
{
    append(draft, draft->is_v2 ? ";" : " ", 1);
    append(draft, key, strlen(key));
    append(draft, "=", 1);
    draft->is_spoilt |= !draft->is_v2 && strchr(value, '\n');
    for (const char *stop = nullptr; draft->is_v2 && (stop = strchr(value, ';'));
         value = stop + 1) {
        append(draft, value, (size_t)(stop - value));
        append(draft, ";;", 2);
    }
    append(draft, value, strlen(value));
}

void pmi_wire_put_number(struct pmi_draft *draft, const char *key, int64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRId64, value);
    pmi_wire_put(draft, key, text);
}

int pmi_wire_end(struct pmi_draft *draft)
{
    char prefix[24];

    append(draft, draft->is_v2 ? ";" : "\n", 1);
    if (draft->is_v2) {
        snprintf(prefix, sizeof(prefix), "%-6zu", draft->length - PREFIX_LENGTH);
        memcpy(draft->bytes, prefix, PREFIX_LENGTH);
    }
    return draft->is_spoilt ? -1 : 0;
}
