#include "cli/command.h"

#include <ctype.h>
#include <stdio.h>

int command_run(const char *line, struct error *output)
{
    FILE *answer = popen(line, "re"); /* NOLINT(*-env33-c,*-command-processor): fixed text */

    if (!answer)
        return error_set(output, "cannot run a shell: %m");

    size_t length = fread(output->text, 1, sizeof(output->text) - 1, answer);

    while (length > 0 && isspace((unsigned char)output->text[length - 1]))
        length--;
    output->text[length] = '\0';
    return pclose(answer) == 0 ? 0 : -1;
}
