#include "mpi/impi/terms.h"

#include "common/array.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789._-"
#define EXAMPLES "name=NAME,client=0,clients=2 or server=HOST:PORT,client=0"

enum {
    MEMORY_DEFAULT = 64 << 20,
    MEMORY_MIN = 1 << 20,
    PACKET_MAX = 1 << 20,
    WINDOW_MAX = 1 << 16
};

static int parse_name(char *value, struct impi_terms *terms)
{
    for (char *at = value; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    if (!isalnum((uint8_t)value[0]) || value[strspn(value, NAME_LETTERS)])
        return -1;
    return snprintf(terms->name, sizeof(terms->name), "%s", value) < (int)sizeof(terms->name) ? 0
                                                                                              : -1;
}

static int parse_server(char *value, struct impi_terms *terms)
{
    char *colon = strrchr(value, ':');

    if (!colon || colon == value || text_parse_number(colon + 1, 1, UINT16_MAX, &terms->port) < 0)
        return -1;
    *colon = '\0';
    if (value[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        value++;
    }
    text_escape(terms->server, sizeof(terms->server), value, strlen(value));
    return terms->server[0] ? 0 : -1;
}

static int parse_client(char *value, struct impi_terms *terms)
{
    return text_parse_number(value, 0, IMPI_CLIENTS_MAX - 1, &terms->client);
}

static int parse_clients(char *value, struct impi_terms *terms)
{
    return text_parse_number(value, 1, IMPI_CLIENTS_MAX, &terms->clients);
}

static int parse_timeout(char *value, struct impi_terms *terms)
{
    terms->has_timeout = true;
    return text_parse_duration(value, &terms->timeout_s);
}

static int parse_memory(char *value, struct impi_terms *terms)
{
    return text_parse_size(value, &terms->memory) == 0 && terms->memory >= MEMORY_MIN &&
                   terms->memory <= 64ULL << 30
               ? 0
               : -1;
}

static int parse_interface(char *value, struct impi_terms *terms)
{
    text_escape(terms->interface, sizeof(terms->interface), value, strlen(value));
    return value[0] && strcmp(value, terms->interface) == 0 ? 0 : -1;
}

static int parse_auth(char *value, struct impi_terms *terms)
{
    terms->wants_no_key = text_is_word(value, "none");
    return text_is_word(value, "none key") ? 0 : -1;
}

static int parse_mpi(char *value, struct impi_terms *terms)
{
    terms->leaves_mpi_alone = text_is_word(value, "apart");
    return text_is_word(value, "joined apart") ? 0 : -1;
}

static int parse_packet(char *value, struct impi_terms *terms)
{
    uint64_t bytes = 0;

    if (text_parse_size(value, &bytes) < 0 || bytes == 0 || bytes > PACKET_MAX)
        return -1;
    terms->packet = (uint32_t)bytes;
    return 0;
}

static int parse_ackmark(char *value, struct impi_terms *terms)
{
    return text_parse_number(value, 1, WINDOW_MAX, &terms->ackmark);
}

static int parse_hiwater(char *value, struct impi_terms *terms)
{
    return text_parse_number(value, 1, WINDOW_MAX, &terms->hiwater);
}

static const struct key {
    const char *name;
    int (*parse)(char *value, struct impi_terms *terms);
    const char *form;
} keys[] = {
    {"name", parse_name, "up to 64 letters, digits, '.', '_' and '-'"},
    {"server", parse_server, "HOST:PORT"},
    {"client", parse_client, "a number from 0 to 31"},
    {"clients", parse_clients, "a number from 1 to 32"},
    {"timeout", parse_timeout, TEXT_DURATION_FORMS},
    {"memory", parse_memory, "a size from 1M to 64G"},
    {"interface", parse_interface, "a name such as ib0"},
    {"auth", parse_auth, "key or none"},
    {"mpi", parse_mpi, "joined or apart"},
    {"packet", parse_packet, "a size from 1K to 1M"},
    {"ackmark", parse_ackmark, "a number from 1 to 65536"},
    {"hiwater", parse_hiwater, "a number from 1 to 65536"},
};

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((uint8_t)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static int parse_item(char *item, struct impi_terms *terms, struct error *err)
{
    char shown[160];

    text_escape(shown, sizeof(shown), item, strlen(item));

    const char *name = strsep(&item, "=");

    for (const struct key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        if (!text_is_word(name, key->name))
            continue;
        if (item && key->parse(trim(item), terms) == 0)
            return 0;
        return error_set(err, "'%s' is not valid; give %s= %s", shown, key->name, key->form);
    }
    error_set(err, "'%s' is not known; write " EXAMPLES ". The keys are", shown);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        TEXT_APPEND(err->text, "%s %s", i > 0 ? "," : "", keys[i].name);
    return -1;
}

int impi_terms_parse(const char *text, struct impi_terms *terms, struct error *err)
{
    char copy[1024];
    char *rest = copy;

    *terms = (struct impi_terms){.client = UINT32_MAX, .memory = MEMORY_DEFAULT};
    if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
        return error_set(err, "it is past %zu characters", sizeof(copy) - 1);
    for (char *item = nullptr; (item = strsep(&rest, ","));) {
        if (trim(item)[0] && parse_item(item, terms, err) < 0)
            return -1;
    }
    if (!terms->name[0] == !terms->server[0])
        return error_set(err, "give either name= or server=; write " EXAMPLES);
    if (terms->client == UINT32_MAX)
        return error_set(err, "client= is missing; write " EXAMPLES);
    if (terms->name[0] && terms->clients == 0)
        return error_set(err, "name= needs clients=, the number of jobs; write " EXAMPLES);
    if (terms->clients > 0 && terms->client >= terms->clients)
        return error_set(err, "client=%u is past the last of %u clients; they count from 0",
                         terms->client, terms->clients);
    if (terms->hiwater > 0 && terms->ackmark > terms->hiwater)
        return error_set(err, "ackmark= must not be above hiwater=");
    return 0;
}

int impi_key_find(bool wants_no_key, struct impi_key *key, struct error *err)
{
    const char *text = getenv("IMPI_AUTH_KEY");
    char *end = nullptr;

    *key = (struct impi_key){text && text[0], wants_no_key || getenv("IMPI_AUTH_NONE"), 0};
    if (!text || !key->has_key)
        return key->allows_none
                   ? 0
                   : error_set(
                         err,
                         "there is no key; set IMPI_AUTH_KEY to the same secret number "
                         "for the server and every client, or IMPI_AUTH_NONE to let anyone join");
    text += strspn(text, " \t");
    errno = 0;
    key->key = strtoull(text, &end, 10);
    if (!isdigit((uint8_t)text[0]) || errno != 0 || end[strspn(end, " \t\r\n")])
        return error_set(err, "IMPI_AUTH_KEY must be a decimal number of up to 64 bits");
    return 0;
}
