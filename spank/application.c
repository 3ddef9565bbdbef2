/*
 * SPANK does not say that a step is --multi-prog. Its arguments are then the file's name and the
 * file's text, each line of which begins with ranks.
 */
#include "spank/application.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SPACE " \t\r"

struct application application_find(int argc, char *const argv[], uint32_t rank)
{
    struct application found = {UINT32_MAX, 0};
    struct stat file;
    bool is_valid =
        argc > 1 && (stat(argv[0], &file) < 0 || (size_t)file.st_size == strlen(argv[1]));
    char *text = is_valid ? strdup(argv[1]) : nullptr;
    bool goes_on = false;

    for (char *rest = text, *line = nullptr; is_valid && (line = strtok_r(rest, "\n", &rest));) {
        bool is_continuation = goes_on;
        uint32_t highest = 0;

        goes_on = line[strlen(line) - 1] == '\\';
        line += strspn(line, SPACE);
        if (is_continuation || line[0] == '#' || !line[0])
            continue;

        const char *ranks = strsep(&line, SPACE);
        bool is_rest = strcmp(ranks, "*") == 0;

        is_valid = line && (is_rest || text_check_ranks(ranks, &highest) == 0);
        if (found.number == UINT32_MAX && (is_rest || text_lists_rank(ranks, rank)))
            found.number = found.count;
        found.count++;
    }
    free(text);
    return is_valid && found.number != UINT32_MAX ? found : (struct application){0, 1};
}
