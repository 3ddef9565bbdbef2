#include "common/text.h"

#include "common/array.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    SHELL_SIGNAL_BASE = 128,
};

constexpr uint64_t KILOBYTES_MAX = 1ULL << 40;

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool take_up_to(const char **text, uint64_t max, uint64_t *value)
{
    const char *start = skip_space(*text);
    char *end = nullptr;

    if (!isdigit((unsigned char)*start))
        return false;
    *value = strtoull(start, &end, 10);
    *text = skip_space(end);
    return *value <= max;
}

static bool take_number(const char **text, uint64_t *value)
{
    return take_up_to(text, UINT32_MAX, value);
}

/* Take the next word if it is one of the choices, which are separated by spaces. */
static bool take_word(const char **text, const char *choices)
{
    const char *word = skip_space(*text);
    size_t length = 0;

    while (isalpha((unsigned char)word[length]) || word[length] == '-')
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

bool text_is_word(const char *text, const char *choices)
{
    return take_word(&text, choices) && !*text;
}

/* A number with up to three decimal places, in thousandths. */
static bool take_decimal(const char **text, uint64_t max, uint64_t *thousandths)
{
    if (!take_up_to(text, max, thousandths))
        return false;
    *thousandths *= 1000;
    if (**text != '.' || !isdigit((unsigned char)(*text)[1]))
        return true;
    (*text)++;
    for (uint64_t place = 100; place > 0 && isdigit((unsigned char)**text); place /= 10)
        *thousandths += place * (uint64_t)(*(*text)++ - '0');
    *text = skip_space(*text);
    return true;
}

static const struct time_unit {
    const char *names; /* the first is the one to write */
    uint64_t ms;
} time_units[] = {
    {"d day days", DAY * 1000L},
    {"h hr hrs hour hours", HOUR * 1000L},
    {"m min mins minute minutes", MINUTE * 1000L},
    {"s sec secs second seconds", 1000},
    {"ms msec", 1},
};

/* "90s", "1h30m", "0.5s": each unit once, the largest first. */
static bool parse_with_units(const char *text, uint64_t *ms)
{
    size_t unit = 0;

    *ms = 0;
    do {
        uint64_t thousandths = 0;

        if (!take_decimal(&text, UINT32_MAX, &thousandths))
            return false;
        while (unit < ARRAY_LENGTH(time_units) && !take_word(&text, time_units[unit].names))
            unit++;
        if (unit == ARRAY_LENGTH(time_units))
            return false;
        *ms += thousandths / 1000 * time_units[unit].ms +
               howmany(thousandths % 1000 * time_units[unit].ms, 1000);
        unit++;
    } while (*text);
    return true;
}

/* The forms of sbatch --time: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool parse_as_slurm(const char *text, uint64_t *seconds)
{
    uint64_t fields[3] = {};
    uint64_t days = 0;
    size_t count = 0;
    bool has_days = strchr(text, '-') != nullptr;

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

int text_parse_duration_ms(const char *text, uint64_t *ms)
{
    uint64_t total = 0;

    if (parse_as_slurm(text, &total))
        total *= 1000;
    else if (!text_is_word(text, TEXT_UNLIMITED) && !parse_with_units(text, &total))
        return -1;
    if (total > UINT32_MAX * 1000ULL)
        return -1;
    *ms = total;
    return 0;
}

int text_parse_duration(const char *text, uint32_t *seconds)
{
    uint64_t ms = 0;

    if (text_parse_duration_ms(text, &ms) < 0)
        return -1;
    *seconds = (uint32_t)howmany(ms, 1000);
    return 0;
}

void text_format_duration_ms(char *out, size_t size, uint64_t ms)
{
    const struct time_unit *unit = time_units;

    while (ms % unit->ms != 0)
        unit++;
    if (ms / unit->ms > UINT32_MAX)
        snprintf(out, size, "%" PRIu64 ".%03" PRIu64 "s", ms / 1000, ms % 1000);
    else
        snprintf(out, size, "%" PRIu64 "%.*s", ms / unit->ms, (int)strcspn(unit->names, " "),
                 unit->names);
}

int text_parse_size(const char *text, uint64_t *bytes)
{
    static const char *const units[] = {"k kb kib", "m mb mib", "g gb gib", "t tb tib"};
    uint64_t thousandths = 0;
    unsigned unit = 0;

    if (text_is_word(text, TEXT_UNLIMITED))
        text = "0";
    if (!take_decimal(&text, KILOBYTES_MAX, &thousandths))
        return -1;
    while (unit < ARRAY_LENGTH(units) && !text_is_word(*text ? text : "m", units[unit]))
        unit++;
    if (unit == ARRAY_LENGTH(units) || thousandths > (KILOBYTES_MAX >> (10 * unit)) * 1000)
        return -1;
    *bytes = howmany(thousandths << (10 * unit), 1000) << 10;
    return 0;
}

bool text_take_ranks(const char **list, uint32_t *first, uint32_t *last)
{
    const char *rest = *list;
    uint64_t low = 0;

    if (!take_number(&rest, &low))
        return false;

    uint64_t high = low;

    if (*rest == '-') {
        rest++;
        if (!take_number(&rest, &high) || high < low)
            return false;
    }
    if (*rest && (*rest++ != ',' || !*rest))
        return false;
    *list = rest;
    *first = (uint32_t)low;
    *last = (uint32_t)high;
    return true;
}

int text_check_ranks(const char *list, uint32_t *highest)
{
    uint32_t first = 0;
    uint32_t last = 0;

    *highest = 0;
    do {
        if (!text_take_ranks(&list, &first, &last))
            return -1;
        *highest = MAX(*highest, last);
    } while (*list);
    return 0;
}

bool text_lists_rank(const char *list, uint32_t rank)
{
    uint32_t first = 0;
    uint32_t last = 0;

    while (text_take_ranks(&list, &first, &last)) {
        if (first <= rank && rank <= last)
            return true;
    }
    return false;
}

void text_escape(char *out, size_t size, const void *bytes, size_t length)
{
    const uint8_t *in = bytes;
    size_t used = 0;

    for (size_t i = 0; i < length; i++) {
        char shown[sizeof("\\xff")] = {(char)in[i]};

        if (in[i] == '\n')
            snprintf(shown, sizeof(shown), "\\n");
        else if (in[i] < ' ' || in[i] > '~')
            snprintf(shown, sizeof(shown), "\\x%02x", in[i]);
        if (used + strlen(shown) >= size)
            break;
        used = (size_t)(stpcpy(out + used, shown) - out);
    }
    out[used] = '\0';
}

void text_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strnlen(out, size); /* a caller may offer less room than an earlier one took */
    va_list args;

    va_start(args, format);
    vsnprintf(out + used, size - used, format, args);
    va_end(args);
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

uint8_t text_exit_code(int status)
{
    return (uint8_t)(WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status)
                                         : WEXITSTATUS(status));
}
