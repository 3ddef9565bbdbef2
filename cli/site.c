#include "cli/site.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define QUESTION "srun --rigging-site"

static bool read_line(FILE *answer, char *line, size_t size)
{
    if (!fgets(line, (int)size, answer))
        return false;
    line[strcspn(line, "\n")] = '\0';
    return true;
}

static bool read_port(FILE *answer, uint16_t *port)
{
    char line[16];
    uint32_t number = 0;
    bool is_port = read_line(answer, line, sizeof(line)) &&
                   text_parse_number(line, 0, UINT16_MAX, &number) == 0;

    *port = (uint16_t)number;
    return is_port;
}

int site_ask(struct site *site, struct error *err)
{
    FILE *answer = popen("exec " QUESTION, "re"); /* NOLINT(cert-env33-c): the text is fixed */
    bool is_whole = answer && read_port(answer, &site->ports.low) &&
                    read_port(answer, &site->ports.high) &&
                    read_line(answer, site->munge_socket, sizeof(site->munge_socket));

    if (answer)
        pclose(answer);
    if (!is_whole)
        return error_set(
            err, "'" QUESTION
                 "' failed; srig needs srun on PATH, and rigging.so in this host's plugstack.conf");
    return 0;
}
