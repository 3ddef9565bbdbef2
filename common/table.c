#include "common/table.h"

#include "common/must.h"
#include "common/text.h"

#include <string.h>

json_t *table_string(const char *text)
{
    json_t *string = json_string(text);
    char escaped[1024];

    if (string)
        return string;
    text_escape(escaped, sizeof(escaped), text, strlen(text));
    return must_have(json_string(escaped));
}

struct table table_create(const struct table_column *columns)
{
    struct table table = {must_have(scols_new_table()), columns};

    scols_table_set_termforce(table.cells, SCOLS_TERMFORCE_NEVER);
    must_succeed(scols_table_set_column_separator(table.cells, "  "));
    for (const struct table_column *column = columns; column->heading; column++) {
        int flags = column->unit == TABLE_TREE ? SCOLS_FL_TREE : SCOLS_FL_RIGHT;

        must_have(scols_table_new_column(table.cells, column->heading, 0,
                                         column->unit == TABLE_TEXT ? 0 : flags));
    }
    return table;
}

static void format_number(char *out, size_t size, double value, enum table_unit unit)
{
    const char *scale = " KMGTPE";

    if (unit == TABLE_SECONDS) {
        snprintf(out, size, "%.2fs", value);
        return;
    }
    for (; unit == TABLE_BYTES && value >= 1024 && scale[1]; scale++)
        value /= 1024;
    if (*scale == ' ')
        snprintf(out, size, "%.0f", value);
    else
        snprintf(out, size, "%.1f%c", value, *scale);
}

struct libscols_line *table_add(struct table *table, const json_t *object,
                                struct libscols_line *parent)
{
    struct libscols_line *line = must_have(scols_table_new_line(table->cells, parent));

    for (size_t i = 0; table->columns[i].heading; i++) {
        const json_t *value = json_object_get(object, table->columns[i].key);
        char number[32] = "-";

        if (json_is_number(value))
            format_number(number, sizeof(number), json_number_value(value), table->columns[i].unit);
        must_succeed(scols_line_set_data(
            line, i, json_is_string(value) ? json_string_value(value) : number));
    }
    return line;
}

char *table_finish(struct table *table)
{
    char *text = nullptr;

    must_succeed(scols_print_table_to_string(table->cells, &text));
    scols_unref_table(table->cells);
    table->cells = nullptr;
    return text ? text : must_have(strdup(""));
}
