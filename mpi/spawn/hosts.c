#include "mpi/spawn/hosts.h"

#include "common/must.h"
#include "common/text.h"
#include "mpi/spawn/plan.h"

#include <ctype.h>
#include <string.h>

#define SPACE " \t\r"

/* A comma ends an entry, unless it is in a range. */
static char *take_entry(char **rest)
{
    char *entry = *rest;
    bool is_in_range = false;
    char *at = entry;

    for (; *at && (*at != ',' || is_in_range); at++)
        is_in_range = *at == '[' || (is_in_range && *at != ']');
    *rest = *at ? at + 1 : nullptr;
    *at = '\0';
    return entry + strspn(entry, SPACE);
}

static bool take_setting(char **text, const char *name)
{
    char *after = *text + strlen(name);

    if (strncasecmp(*text, name, strlen(name)) != 0 || after[strspn(after, SPACE)] != '=')
        return false;
    *text = after + strspn(after, SPACE) + 1;
    return true;
}

static bool take_count(char **text, uint32_t *count)
{
    char *digits = *text + strspn(*text, SPACE);
    unsigned long number = isdigit((unsigned char)*digits) ? strtoul(digits, text, 10) : 0;

    *count = (uint32_t)number;
    *text += strspn(*text, SPACE);
    return number > 0 && number <= PLAN_RANKS_MAX;
}

/* Open MPI's max_slots is let pass. */
static bool parse_slots(char *text, uint32_t *slots)
{
    uint32_t unused = 0;

    *slots = 1;
    text += strspn(text, SPACE);
    if (*text == ':' || isdigit((unsigned char)*text) || take_setting(&text, "slots")) {
        text += *text == ':';
        if (!take_count(&text, slots))
            return false;
    }
    if ((take_setting(&text, "max_slots") || take_setting(&text, "max-slots")) &&
        !take_count(&text, &unused))
        return false;
    return !*text;
}

static int parse_line(char *line, hosts_visitor *visit, void *arg, struct error *err)
{
    line[strcspn(line, "#")] = '\0';
    while (line) {
        char *entry = take_entry(&line);
        size_t length = 0;
        uint32_t slots = 0;
        char shown[120];

        while (entry[length] &&
               (isalnum((unsigned char)entry[length]) || strchr("-_.[],", entry[length])))
            length++;
        if (!entry[0])
            continue;
        text_escape(shown, sizeof(shown), entry, strlen(entry));
        if (length == 0 || !parse_slots(entry + length, &slots))
            return error_set(
                err, "'%s' is not valid; write host, host:N, host N or host slots=N, with N from 1",
                shown);
        entry[length] = '\0';
        if (visit(arg, entry, slots, err) < 0)
            return -1;
    }
    return 0;
}

int hosts_parse(const char *text, bool is_file, hosts_visitor *visit, void *arg, struct error *err)
{
    char *copy = must_have(strdup(text));
    char *rest = copy;
    struct error why;
    unsigned number = 0;
    int result = 0;

    while (result == 0 && rest) {
        number++;
        if (parse_line(strsep(&rest, "\n"), visit, arg, &why) < 0)
            result = is_file ? error_set(err, "line %u: %s", number, why.text)
                             : error_set(err, "%s", why.text);
    }
    free(copy);
    return result;
}
