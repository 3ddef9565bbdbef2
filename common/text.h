/* Values as people type and read them. Letter case and surrounding space never matter. */
#ifndef RIGGING_TEXT_H
#define RIGGING_TEXT_H

#include <stddef.h>
#include <stdint.h>

#define TEXT_DURATION_FORMS "90s, 10m, 1h, 1:30:00, 1-00:00:00, minutes, or unlimited"
#define TEXT_UNLIMITED "unlimited infinite none"

/* Is it one of the choices, which are separated by spaces? */
bool text_is_word(const char *text, const char *choices);

/* A whole number from min to max. Returns -1 for anything else. */
int text_parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *value);

/* One of TEXT_DURATION_FORMS or Slurm's other forms; 0 stands for unlimited. Else returns -1. */
int text_parse_duration(const char *text, uint32_t *seconds); /* rounds up */
int text_parse_duration_ms(const char *text, uint64_t *ms);
void text_format_duration_ms(char *out, size_t size, uint64_t ms); /* exactly: "90s", "2h" */

/* "2G", "2gb", "1.5GiB" or megabytes, in whole kilobytes; 0 stands for unlimited. Else -1. */
int text_parse_size(const char *text, uint64_t *bytes);

/* Check a list such as "0,4-7". Returns -1 if it is not one. */
int text_check_ranks(const char *list, uint32_t *highest);

/* Take the next range from such a list. Returns false at its end. */
bool text_take_ranks(const char **list, uint32_t *first, uint32_t *last);

bool text_lists_rank(const char *list, uint32_t rank);

/* Copy untrusted bytes as one printable line: control bytes become escapes such as \n or \x1b. */
void text_escape(char *out, size_t size, const void *bytes, size_t length);

/* Add to a string, cutting what does not fit. */
[[gnu::format(printf, 3, 4)]]
void text_append(char *out, size_t size, const char *format, ...);
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/* Write sorted ranks as "0,4-7", ending in "..." if they do not fit. size is at least 32. */
void text_format_ranks(char *out, size_t size, const uint32_t *ranks, size_t count);

/* Order two uint32_t, or structures that begin with one, for qsort and bsearch. */
int text_compare_ranks(const void *a, const void *b);

/* Describe a wait status: "exited with status 3", "was killed by signal 9 (Killed)". */
void text_format_status(char *out, size_t size, int status);

/* The exit code that a shell gives for a wait status. */
uint8_t text_exit_code(int status);

#endif
