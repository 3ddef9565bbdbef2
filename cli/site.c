#include "cli/site.h"

#include "cli/command.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

static bool take_port(char **rest, uint16_t *port)
{
    const char *line = strsep(rest, "\n");
    uint32_t number = 0;
    bool is_port = line && text_parse_number(line, 0, UINT16_MAX, &number) == 0;

    *port = (uint16_t)number;
    return is_port;
}

int site_ask(struct site *site, struct error *err)
{
    struct error answer;
    char *rest = answer.text;

    if (command_run("exec " SITE_QUESTION, &answer) < 0 || !take_port(&rest, &site->ports.low) ||
        !take_port(&rest, &site->ports.high))
        return error_set(err, "'" SITE_QUESTION "' failed; 'srig doctor' says why");
    snprintf(site->munge_socket, sizeof(site->munge_socket), "%s", rest ? rest : "");
    return 0;
}
