#include "common/text.h"

#include "common/array.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR
};

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool take_number(const char **text, uint64_t *value)
{
    const char *start = skip_space(*text);
    char *end = NULL;

    if (!isdigit((unsigned char)*start))
        return false;
    *value = strtoull(start, &end, 10);
    *text = skip_space(end);
    return *value <= UINT32_MAX;
}

/* Take the next word if it is one of the choices, which are separated by spaces. */
static bool take_word(const char **text, const char *choices)
{
    const char *word = skip_space(*text);
    size_t length = 0;

    while (isalpha((unsigned char)word[length]))
        length++;
    for (const char *choice = choices; *choice; choice = skip_space(choice)) {
        size_t choice_length = strcspn(choice, " ");

        if (choice_length == length && strncasecmp(choice, word, length) == 0) {
            *text = skip_space(word + length);
            return true;
        }
        choice += choice_length;
    }
    return false;
}

int text_parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *value)
{
    uint64_t number = 0;

    if (!take_number(&text, &number) || *text || number < min || number > max)
        return -1;
    *value = (uint32_t)number;
    return 0;
}

/* "90s", "1h30m": each unit once, the largest first. */
static bool parse_with_units(const char *text, uint64_t *seconds)
{
    static const struct {
        const char *names;
        uint64_t seconds;
    } units[] = {
        {"d day days", DAY},
        {"h hr hrs hour hours", HOUR},
        {"m min mins minute minutes", MINUTE},
        {"s sec secs second seconds", 1},
    };
    size_t unit = 0;

    *seconds = 0;
    do {
        uint64_t number = 0;

        if (!take_number(&text, &number))
            return false;
        while (unit < ARRAY_LENGTH(units) && !take_word(&text, units[unit].names))
            unit++;
        if (unit == ARRAY_LENGTH(units))
            return false;
        *seconds += number * units[unit++].seconds;
    } while (*text);
    return true;
}

/* The forms of sbatch --time: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool parse_as_slurm(const char *text, uint64_t *seconds)
{
    uint64_t fields[3] = {0};
    uint64_t days = 0;
    size_t count = 0;
    bool has_days = strchr(text, '-') != NULL;

    if (has_days && (!take_number(&text, &days) || *text++ != '-'))
        return false;
    while (true) {
        if (count == ARRAY_LENGTH(fields) || !take_number(&text, &fields[count++]))
            return false;
        if (!*text)
            break;
        if (*text++ != ':')
            return false;
    }
    if (has_days || count == 3)
        *seconds = days * DAY + fields[0] * HOUR + fields[1] * MINUTE + fields[2];
    else
        *seconds = fields[0] * MINUTE + fields[1];
    return true;
}

int text_parse_duration(const char *text, uint32_t *seconds)
{
    const char *rest = text;
    uint64_t total = 0;
    bool unlimited = take_word(&rest, "unlimited infinite none") && !*rest;

    if (!unlimited && !parse_as_slurm(text, &total) && !parse_with_units(text, &total))
        return -1;
    if (total > UINT32_MAX)
        return -1;
    *seconds = (uint32_t)total;
    return 0;
}

void text_escape(char *out, size_t size, const void *bytes, size_t length)
{
    const uint8_t *in = bytes;
    size_t used = 0;

    for (size_t i = 0; i < length && used + sizeof("\\xff") <= size; i++) {
        if (in[i] >= ' ' && in[i] <= '~')
            out[used++] = (char)in[i];
        else if (in[i] == '\n')
            used += (size_t)snprintf(out + used, size - used, "\\n");
        else
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", in[i]);
    }
    out[used] = '\0';
}

void text_format_ranks(char *out, size_t size, const uint32_t *ranks, size_t count)
{
    size_t used = 0;

    out[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        uint32_t first = ranks[i];

        if (used + sizeof(",4294967295-4294967295,...") > size) {
            snprintf(out + used, size - used, ",...");
            return;
        }
        while (i + 1 < count && ranks[i + 1] == ranks[i] + 1)
            i++;
        used += (size_t)snprintf(out + used, size - used, "%s%u", used ? "," : "", first);
        if (ranks[i] != first)
            used += (size_t)snprintf(out + used, size - used, "-%u", ranks[i]);
    }
}

int text_compare_ranks(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;

    return (left > right) - (left < right);
}

void text_format_status(char *out, size_t size, int status)
{
    if (WIFSIGNALED(status))
        snprintf(out, size, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(out, size, "exited with status %d", WEXITSTATUS(status));
}
