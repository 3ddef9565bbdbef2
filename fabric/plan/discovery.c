/*
 * The default output of ibnetdiscover, which ibsim reads too:
 *
 *     Switch  36 "S-0002c90200493108"    # "leaf1" enhanced port 0 lid 1 lmc 0
 *     [35]    "H-f4521403001b7970"[1](f4521403001b7971)    # "n1 mlx4_0" lid 2 4xQDR
 */
#include "common/must.h"
#include "common/text.h"
#include "fabric/model/fabric.h"
#include "fabric/plan/cabling.h"

#include <ctype.h>

#define BLANKS " \t"

struct heading {
    char id[CABLING_NAME_MAX];
    struct cabling_end end;
    UT_hash_handle hh;
};

uint64_t cabling_guid(const char *name)
{
    bool has_prefix = strncasecmp(name, "0x", 2) == 0;
    char digits[17] = "";
    size_t count = 0;

    if (has_prefix || (isalpha((uint8_t)name[0]) && name[1] == '-'))
        name += 2;
    for (; *name; name++) {
        if (*name != ':' && (count == 16 || !isxdigit((uint8_t)*name)))
            return 0;
        if (*name != ':')
            digits[count++] = *name;
    }
    return has_prefix || count == 16 ? strtoull(digits, nullptr, 16) : 0;
}

static bool is_heading(const char *line)
{
    static const char *const kinds[] = {"Switch", "Ca", "Hca", "Rt"};

    line += strspn(line, BLANKS);

    size_t length = strcspn(line, BLANKS "\n");
    const char *count = line + length + strspn(line + length, BLANKS);
    const char *id = count + strspn(count, "0123456789");

    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (length == strlen(kinds[i]) && strncasecmp(line, kinds[i], length) == 0)
            return id > count && id[strspn(id, BLANKS)] == '"';
    }
    return false;
}

bool cabling_is_discovery(const char *text)
{
    for (; text; text = strchr(text, '\n') ? strchr(text, '\n') + 1 : nullptr) {
        if (is_heading(text))
            return true;
    }
    return false;
}

/* The next text in quotes. Leaves the line after it. */
static bool take_quoted(const char **line, char out[CABLING_NAME_MAX])
{
    const char *open = strchr(*line, '"');
    const char *close = open ? strchr(open + 1, '"') : nullptr;

    if (!close)
        return false;
    text_escape(out, CABLING_NAME_MAX, open + 1, (size_t)(close - open - 1));
    *line = close + 1;
    return true;
}

static bool take_port(const char **line, uint32_t *port)
{
    char *end = nullptr;

    *line += strspn(*line, BLANKS);
    if (**line != '[')
        return false;

    unsigned long number = strtoul(*line + 1, &end, 10);

    *port = (uint32_t)number;
    *line = end + (*end == ']');
    return *end == ']' && number >= 1 && number <= FABRIC_PORTS_MAX;
}

static bool parse_link(const char *line, struct cabling_link *link)
{
    if (!take_port(&line, &link->ends[0].port) || !take_quoted(&line, link->ends[1].name) ||
        !take_port(&line, &link->ends[1].port))
        return false;
    if (strrchr(line, '"'))
        line = strrchr(line, '"');
    for (struct rate rate; *line; line++) {
        if (isblank((uint8_t)*line) && rate_parse(line, &rate) && rate.is_named)
            link->rate = rate;
    }
    return true;
}

static struct heading *add_heading(struct heading **all, const char *line)
{
    struct heading *heading = must_allocate(1, sizeof(*heading));

    take_quoted(&line, heading->id);
    heading->end.guid = cabling_guid(heading->id);
    if (!take_quoted(&line, heading->end.name))
        memcpy(heading->end.name, heading->id, sizeof(heading->id));
    HASH_ADD_STR(*all, id, heading);
    return heading;
}

/* A far end goes by its id until its own heading has been read. */
static void resolve(struct buffer *links, struct heading *headings)
{
    struct cabling_link *all = (struct cabling_link *)links->data;
    struct heading *heading = nullptr;

    for (size_t i = 0; i < links->length / sizeof(*all); i++) {
        struct cabling_end *far = &all[i].ends[1];

        HASH_FIND_STR(headings, far->name, heading);
        far->guid = cabling_guid(far->name);
        if (heading)
            memcpy(far->name, heading->end.name, sizeof(far->name));
    }
    heading = headings;
    HASH_CLEAR(hh, headings);
    for (struct heading *next = nullptr; heading; heading = next) {
        next = heading->hh.next;
        free(heading);
    }
}

int cabling_parse_discovery(char *text, struct buffer *links, struct error *err)
{
    struct heading *headings = nullptr;
    const struct heading *current = nullptr;
    unsigned number = 0;
    int result = 0;

    for (char *line = nullptr; result == 0 && (line = strsep(&text, "\n"));) {
        struct cabling_link link = {.line = ++number};

        if (is_heading(line))
            current = add_heading(&headings, line);
        if (line[strspn(line, BLANKS)] != '[')
            continue;
        if (current)
            link.ends[0] = current->end;
        if (current && parse_link(line, &link))
            buffer_put(links, &link, sizeof(link));
        else
            result =
                error_set(err, "line %u is not [PORT] \"ID\"[PORT] beneath a Switch or Ca", number);
    }
    resolve(links, headings);
    return result;
}
