/* A row for each cable. A heading names the columns; without one they are in the order below. */
#include "common/must.h"
#include "common/text.h"
#include "fabric/model/fabric.h"
#include "fabric/plan/cabling.h"

#include <csv.h>
#include <ctype.h>

enum column {
    FROM,
    FROM_PORT,
    TO,
    TO_PORT,
    RATE,
    SERIAL,
    PART,
    COLUMNS
};

enum {
    CELLS_MAX = 64,
    NOWHERE = CELLS_MAX /* that cell is always empty */
};

/* In lower case, without anything but letters and digits, and with 1 and 2 as a and b. */
static const char *const headings[COLUMNS] = {
    "from source src a node host device fromnode fromdevice sourcenode sourcedevice nodea devicea "
    "hosta switcha enda anode adevice local",
    "fromport sourceport srcport aport porta nodeport hostport deviceport localport port",
    "to destination dest dst target b switch peer tonode todevice destinationnode "
    "destinationdevice "
    "nodeb deviceb hostb switchb endb bnode bdevice remote",
    "toport destinationport destport dstport targetport bport portb switchport peerport remoteport "
    "port",
    "rate speed",
    "serial serialnumber serialno sn cableserial",
    "part partnumber partno pn cablepart",
};

struct sheet {
    struct buffer *links;
    unsigned line;
    char cells[CELLS_MAX + 1][CABLING_NAME_MAX];
    size_t count;
    size_t filled;
    size_t columns[COLUMNS];
    bool has_heading;
    bool has_failed;
    struct error *err;
};

static void on_cell(void *bytes, size_t length, void *arg)
{
    struct sheet *sheet = arg;
    char *text = bytes;

    while (length > 0 && isspace((uint8_t)text[length - 1]))
        length--;
    for (; length > 0 && isspace((uint8_t)text[0]); length--)
        text++;
    if (sheet->count < CELLS_MAX)
        text_escape(sheet->cells[sheet->count++], CABLING_NAME_MAX, text, length);
    sheet->filled += length > 0;
}

static bool take_heading(struct sheet *sheet)
{
    size_t columns[COLUMNS];

    for (enum column column = 0; column < COLUMNS; column++)
        columns[column] = NOWHERE;
    for (size_t i = 0; i < sheet->count; i++) {
        char word[CABLING_NAME_MAX] = "";
        enum column column = 0;

        for (const char *at = sheet->cells[i]; *at; at++) {
            if (isalnum((uint8_t)*at))
                TEXT_APPEND(word, "%c", *at == '1' ? 'a' : *at == '2' ? 'b' : *at);
        }
        /* A port's number shows that this is a cable, between devices that are named like columns.
         */
        if (isdigit((uint8_t)sheet->cells[i][0]))
            return false;
        while (column < COLUMNS &&
               (columns[column] != NOWHERE || !word[0] || !text_is_word(word, headings[column])))
            column++;
        if (column < COLUMNS)
            columns[column] = i;
    }
    if (columns[FROM] == NOWHERE || columns[TO] == NOWHERE)
        return false;
    memcpy(sheet->columns, columns, sizeof(columns));
    return true;
}

/* The port is "3", "p3", "port 3", "mlx5_0/1" or nothing; with no column for it, it ends the name.
 */
static int parse_end(struct sheet *sheet, enum column column, struct cabling_end *end)
{
    char *name = sheet->cells[sheet->columns[column]];
    char *port = sheet->cells[sheet->columns[column + 1]];
    char *slash = strrchr(sheet->columns[column + 1] == NOWHERE ? name : port, '/');
    const char *number = slash ? slash + 1 : port;

    if (slash)
        *slash = '\0';
    TEXT_APPEND(end->name, "%s%s%s", name, slash && port[0] ? " " : "", slash ? port : "");
    end->guid = cabling_guid(name);
    number += strncasecmp(number, "port", 4) == 0 ? 4 : tolower((uint8_t)number[0]) == 'p';
    if (!name[0])
        return error_set(sheet->err, "line %u lacks a device; write from,from_port,to,to_port",
                         sheet->line);
    if (number[0] && text_parse_number(number, 1, FABRIC_PORTS_MAX, &end->port) < 0)
        return error_set(sheet->err,
                         "line %u has '%s' for a port; write a number, under the heading "
                         "from,from_port,to,to_port",
                         sheet->line, number);
    return 0;
}

static int take_link(struct sheet *sheet)
{
    struct cabling_link link = {.line = sheet->line};
    const char *rate = sheet->cells[sheet->columns[RATE]];
    const char *rest = rate[0] ? rate_parse(rate, &link.rate) : "";

    if (parse_end(sheet, FROM, &link.ends[0]) < 0 || parse_end(sheet, TO, &link.ends[1]) < 0)
        return -1;
    if (!rest || rest[0])
        return error_set(sheet->err, "line %u has '%s' for a rate; write one such as " RATE_FORMS,
                         sheet->line, rate);
    TEXT_APPEND(link.serial, "%s", sheet->cells[sheet->columns[SERIAL]]);
    TEXT_APPEND(link.part, "%s", sheet->cells[sheet->columns[PART]]);
    buffer_put(sheet->links, &link, sizeof(link));
    return 0;
}

static void on_row(int, void *arg)
{
    struct sheet *sheet = arg;
    bool is_title = sheet->filled == 1 && sheet->links->length == 0 && !sheet->has_heading;

    sheet->line++;
    if (sheet->filled == 0 || sheet->cells[0][0] == '#' || is_title) {
        /* Nothing to take. */
    } else if (take_heading(sheet)) {
        /* Whatever stood above the first heading was a title. */
        if (!sheet->has_heading && sheet->has_failed && sheet->links->length == 0)
            sheet->has_failed = false;
        sheet->has_heading = true;
    } else if (!sheet->has_failed) {
        sheet->has_failed = take_link(sheet) < 0;
    }
    while (sheet->count > 0)
        sheet->cells[--sheet->count][0] = '\0';
    sheet->filled = 0;
}

static unsigned char commonest_separator(const char *text)
{
    static const char separators[] = ",;\t|";
    size_t counts[sizeof(separators)] = {};
    size_t best = 0;

    for (; (text = strpbrk(text, separators)); text++)
        counts[strchr(separators, *text) - separators]++;
    for (size_t i = 1; i < sizeof(separators); i++)
        best = counts[i] > counts[best] ? i : best;
    return (unsigned char)separators[best];
}

int cabling_parse_csv(char *text, struct buffer *links, struct error *err)
{
    struct sheet sheet = {links, .columns = {FROM, FROM_PORT, TO, TO_PORT, RATE, SERIAL, PART},
                          .err = err};
    struct csv_parser parser;

    must_succeed(csv_init(&parser, CSV_REPALL_NL));
    csv_set_delim(&parser, commonest_separator(text));
    csv_parse(&parser, text, strlen(text), on_cell, on_row, &sheet);
    /* Only at the end: a quote within a cell is only a quote. */
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);

    bool is_open = csv_fini(&parser, on_cell, on_row, &sheet) != 0;

    csv_free(&parser);
    if (is_open && !sheet.has_failed)
        return error_set(err, "line %u opens a quote that never closes", sheet.line + 1);
    return sheet.has_failed ? -1 : 0;
}
